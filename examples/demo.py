"""`make demo`: the real server, queue and sandbox answer five issues on a local fake GitHub."""

import shutil
import sys
import tempfile
from pathlib import Path

from bot.cli import artifacts
from bot.issue import file as issue_file
from bot.store.reports import Reports
from examples import project
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub
from tests.fake_github.state import Issue

REPOSITORY = "example/durations"
ISSUES = Path(__file__).with_name("demo_issues")
OUTPUT = Path(__file__).resolve().parents[1] / "demo-output"

# Verdict never sees these. They are what the demo checks its answers against.
RIGHT_LABELS = {
    "crash": "confirmed-repro",
    "wrong-value": "needs-decision",  # Nothing in the project says that it reads decimals.
    "fixed-since": "already-fixed",
    "does-not-reproduce": "no-repro",
    "vague": "needs-info",
}


def main(output: Path = OUTPUT) -> int:
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    issues = triage_all(output)
    for issue in issues.values():
        print(f"\n{'=' * 100}\n#{issue.number} {issue.title}\n{'=' * 100}")
        for comment in issue.comments:
            print(f"{comment.author} commented:\n\n{comment.body}")

    print(f"\n{'=' * 100}")
    for name, issue in issues.items():
        print(f"#{issue.number} {issue.title}  [{', '.join(issue.labels) or 'no label'}]")
        if (page := output / name / "report.html").exists():
            print(f"   {page}")

    wrong = {
        name: issue
        for name, issue in issues.items()
        if {*issue.labels} & {*RIGHT_LABELS.values()} != {RIGHT_LABELS[name]}
        or len(issue.comments) != 1
    }
    for name, issue in wrong.items():
        problem = f"#{issue.number} should have one comment and the label {RIGHT_LABELS[name]}."
        print(f"{problem} See {output / 'verdict.log'}.", file=sys.stderr)
    return 1 if wrong else 0


def triage_all(output: Path) -> dict[str, Issue]:
    """Open each issue by signed webhook, and write the reports and the server's log to `output`."""
    with (
        tempfile.TemporaryDirectory(prefix="verdict-demo-") as scratch,
        FakeGitHub() as github,
        Deployment(Path(scratch), github.environment(), output / "verdict.log") as verdict,
    ):
        project.build(verdict.git_dir / f"{REPOSITORY}.git")
        repository = github.add_repository(REPOSITORY)
        verdict.start("serve")
        github.webhook_url = verdict.webhook_url
        print(f"A fake GitHub at {github.url} sends its webhooks to {verdict.webhook_url}.")

        issues = {}
        for name in RIGHT_LABELS:
            text = issue_file.read(ISSUES / f"{name}.md")
            issues[name] = github.open_issue(repository, text.title, text.body)
            print(f"Opened #{issues[name].number}: {text.title}")
        print(f"\nTriaging. The server's log is in {verdict.log}.", flush=True)
        waiting = dict(issues)

        def show_progress() -> None:
            for name in [name for name, issue in waiting.items() if issue.comments]:
                print(f"Answered #{waiting.pop(name).number}", flush=True)

        verdict.finish_jobs(meanwhile=show_progress)
        reports = Reports(verdict.engine)
        for name, issue in issues.items():
            if stored := reports.get(repository.id, issue.number):
                logs = reports.logs(repository.id, issue.number)
                artifacts.write(stored.report, logs, output / name)
        return issues


if __name__ == "__main__":
    sys.exit(main())
