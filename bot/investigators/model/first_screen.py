"""Keeps the model's share of the first screen short, without spending a request on it."""

import re
from collections.abc import Iterable

# With the sentences that Verdict adds, the first screen comes to about 80 words.
_WORDS = 60
_SUMMARY_WORDS = 30  # The summary gets this many, however much stands beside it.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\.\w\.)\s+(?=[A-Z`])")


def split_summary(summary: str, beside: Iterable[str]) -> tuple[str, str]:
    """The whole sentences that fit, one at least, and the rest."""
    room = max(_WORDS - sum(len(text.split()) for text in beside), _SUMMARY_WORDS)
    breaks = (gap.start() for gap in _SENTENCE_END.finditer(summary))
    ends = [*(end for end in breaks if summary.count("`", 0, end) % 2 == 0), len(summary)]
    end = max((end for end in ends if len(summary[:end].split()) <= room), default=ends[0])
    return summary[:end], summary[end:].strip()
