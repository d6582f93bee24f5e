"""Turns a user's bytes into text."""

from contextlib import suppress

from charset_normalizer import from_bytes

# What Windows saves. Left to choose among all that it knows, the library prefers rare encodings.
_WINDOWS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_WINDOWS += [f"cp{page}" for page in (*range(1250, 1259), 874, 932, 936, 949, 950)]


def decode(data: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None if it is no text. Valid UTF-8 is never guessed at."""
    with suppress(UnicodeDecodeError):
        if data.count(0) * 10 <= len(data):  # UTF-16 can be valid UTF-8 too, but full of NULs.
            return data.decode("utf-8-sig"), "utf_8"
    matches = from_bytes(data, cp_isolation=_WINDOWS)
    # Statistics can't tell the Western code page from its neighbours, and it is the commonest.
    western = next((match for match in matches if "cp1252" in match.could_be_from_charset), None)
    found = western or matches.best()
    if found is None or "\0" in str(found):
        return None
    return str(found), "cp1252" if western else found.encoding
