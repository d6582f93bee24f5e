"""Counts the pictures and videos in an issue. None is ever fetched."""

import re

_CODE_SPAN = re.compile(r"`[^`\n]{1,2000}+`")
_FILE = r"https?://[^\s)]{1,500}\.(?:png|jpe?g|gif|webp|mp4|mov|webm)"
_PICTURE = re.compile(
    rf"""
      \[?!\[[^\]\n]{{0,500}}+\][(\[][^)\]]{{1,2000}}+[)\]](?:\]\([^)]{{0,2000}}+\))?
    | <(?:img|video)\b(?:[^<>]{{0,2000}}+>)?
    | https://[\w.-]{{1,100}}+/(?:user-attachments/assets|[\w.-]++/[\w.-]++/assets/\d++)/[\w-]++
    | https://(?:private-)?user-images\.githubusercontent\.com/[^\s)]++
    | \]\({_FILE}\)
    | ^{_FILE}$     # Within a sentence, such an address may be the input that fails.
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


def count_pictures(prose: str) -> int:
    """Those that are embedded, and those that are only linked."""
    return len(set(_PICTURE.findall(_CODE_SPAN.sub("", prose))))
