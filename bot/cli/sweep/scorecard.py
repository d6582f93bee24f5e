"""A repository's scorecard, for a terminal."""

from rich.table import Table

from bot.cli.sweep.summary import one_line, plain_console
from bot.store.reports import Reports, StoredRepository
from report_formats.scorecard import Scorecard, Sequel


def show_scorecard(reports: Reports, repository: StoredRepository) -> None:
    """Shadow runs and sweeps count too, for the issues that have no posted verdict."""
    console = plain_console()
    scores = {it.number: it for it in reversed(reports.scores(repository.repository_id))}
    if not scores:
        name = repository.full_name
        console.print(f"{name} has no verdicts yet. `verdict sweep {name} --closed` makes some.")
        return
    card = Scorecard(list(scores.values()))
    console.print(f"\n{repository.full_name}", style="bold")
    for name, figure in card.figures().items():
        console.print(f"  {name:<24}{figure}")
    table = Table("Verdict", box=None, padding=(0, 0, 0, 2))
    table.columns[0].no_wrap = True
    for heading in ("Given", *Sequel):
        table.add_column(heading, justify="right", max_width=13)
    for verdict, counts in card.rows().items():
        table.add_row(verdict.heading, *map(str, counts))
    console.print()
    console.print(table)
    console.print(f"\nDisagreements ({len(card.disagreements)})", style="bold")
    for score in card.disagreements:
        console.print(f"  #{score.number}  {one_line(score.title)}", soft_wrap=True)
        said = f"      Verdict said {score.verdict.heading}. {one_line(score.note)}"
        console.print(said, soft_wrap=True)
