"""npm's version ranges, as far as `engines` and `.nvmrc` use them."""

import re

Version = tuple[int, ...]

_COMPARISON = re.compile(r"(>=|<=|[<>=^~])?\s*v?(\d+(?:\.\d+){0,2})\S*")


def parse(text: str) -> Version:
    """The first version in `text`, with as many parts as it gives. Empty if there is none."""
    found = _COMPARISON.search(text)
    return tuple(map(int, found[2].split("."))) if found else ()


def satisfies(version: Version, wanted: str) -> bool:
    """A range without a number, such as `*` or `lts/*`, admits every version."""
    ranges = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", wanted).split("||")
    return any(
        all(_holds(version, sign, parse(bound)) for sign, bound in _COMPARISON.findall(part))
        for part in ranges
    )


def _holds(version: Version, sign: str, bound: Version) -> bool:
    given = version[: len(bound)]
    if sign in ("^", "~"):
        fixed = bound[:2] if sign == "~" or bound[0] == 0 else bound[:1]
        return given >= bound and version[: len(fixed)] == fixed
    below, equal, above = given < bound, given == bound, given > bound
    return (below and "<" in sign) or (above and ">" in sign) or (equal and sign not in ("<", ">"))
