"""What an installation lacks that the project's own CI has. No run that needs it is evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.workspace.checkout import WORK, Checkout

_FILE = f"{WORK}/gaps.json"


@dataclass(frozen=True)
class Gap:
    what: str  # To follow "it needs".
    note: str  # Whole sentences, for the report.
    in_output: str  # A pattern for what a run prints when it fails for want of this.
    in_source: str = ""  # A pattern for how code that uses it names it.


_GAPS = TypeAdapter(list[Gap])


def record_gaps(checkout: Checkout, gaps: Sequence[Gap]) -> None:
    checkout.notes += [gap.note for gap in gaps]
    checkout.write(_FILE, _GAPS.dump_json(list(gaps)).decode())


def gaps_of(checkout: Checkout) -> list[Gap]:
    return _GAPS.validate_json(checkout.read(_FILE) or "[]")
