"""How a repository's verdicts turned out."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from report_formats.model import Verdict


class Stance(StrEnum):
    """What the maintainers made of an issue, in words or by what they did."""

    WRONG = "wrong"
    BUG = "bug"
    INTENDED = "intended"
    NOT_REPRODUCED = "not_reproduced"
    ALREADY_FIXED = "already_fixed"
    NOT_PLANNED = "not_planned"


class Sequel(StrEnum):
    """What became of a verdict. Each value is the heading of a column."""

    FIXED = "A fix made its test pass"
    AGREED = "A maintainer agreed"
    WITHDRAWN = "Withdrawn or overruled"
    NOT_PLANNED = "Closed as not planned"
    UNKNOWN = "Not known"


_AGREES = {
    Stance.BUG: (Verdict.REPRODUCED, Verdict.PARTIALLY_REPRODUCED, Verdict.AS_DESCRIBED),
    Stance.INTENDED: (Verdict.AS_DESCRIBED,),
    Stance.NOT_REPRODUCED: (Verdict.NOT_REPRODUCED,),
    Stance.ALREADY_FIXED: (Verdict.ALREADY_FIXED,),
}


@dataclass(frozen=True)
class Score:
    """One issue's verdict, as Verdict gave it before any fix or any maintainer's word."""

    number: int
    shadow: bool
    title: str
    verdict: Verdict
    seconds: float
    usd: float
    fixed: bool = False
    stance: Stance | None = None
    note: str = ""  # Who took that stance, and how.

    @property
    def sequel(self) -> Sequel:
        if self.stance is Stance.WRONG:
            return Sequel.WITHDRAWN
        if self.fixed:
            return Sequel.FIXED
        if self.stance is Stance.NOT_PLANNED:
            return Sequel.NOT_PLANNED
        if self.stance is None or self.verdict is Verdict.INCONCLUSIVE:  # It claimed nothing.
            return Sequel.UNKNOWN
        return Sequel.AGREED if self.verdict in _AGREES[self.stance] else Sequel.WITHDRAWN

    @property
    def is_disputed(self) -> bool:
        is_dismissed = self.sequel is Sequel.NOT_PLANNED and self.verdict.confirms_bug
        return is_dismissed or self.sequel is Sequel.WITHDRAWN


@dataclass(frozen=True)
class Scorecard:
    scores: Sequence[Score]  # One or more.

    @property
    def disagreements(self) -> list[Score]:
        return [score for score in self.scores if score.is_disputed]

    def figures(self) -> dict[str, str]:
        """The headline figures, by their names."""
        count, usd = len(self.scores), sum(score.usd for score in self.scores)
        hits = sum(score.sequel in (Sequel.FIXED, Sequel.AGREED) for score in self.scores)
        known = hits + len(self.disagreements)
        seconds = statistics.median(score.seconds for score in self.scores)
        return {
            "Verdicts": f"{count:,}",
            "Borne out, where known": f"{hits:,} of {known:,} ({hits / known:.0%})"
            if known
            else "none known yet",
            "Median time to verdict": f"{seconds:.0f} s"
            if seconds < 120
            else f"{seconds / 60:.0f} min",
            "Model cost": f"{usd:,.2f} USD",
        }

    def rows(self) -> dict[Verdict, list[int]]:
        """For each verdict that was given: how often, and then how often with each sequel."""
        counts = Counter((score.verdict, score.sequel) for score in self.scores)
        rows = {verdict: [counts[verdict, sequel] for sequel in Sequel] for verdict in Verdict}
        return {verdict: [sum(row), *row] for verdict, row in rows.items() if any(row)}
