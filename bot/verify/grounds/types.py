"""Holds a value against a type as people write one, in an annotation, JSDoc or a docstring."""

import re

from bot.verify.candidate import Argument

# The words for each sort of value, in any of our languages.
_SORTS = {
    "text": "str|string|text",
    "number": "int|integer|float|number|bigint",
    "truth": "bool|boolean",
    "list": "list|tuple|array|sequence",
    "mapping": "dict|dictionary|mapping",
    "date": "date|datetime",
    "function": "function|callable",
    "nothing": "none|nonetype|null|undefined|optional",
}
_FIRST_ITEM = {"text": r"['\"`]", "number": r"-?\d", "list": r"[(\[]", "mapping": r"\{"}
_ITEM_TYPE = re.compile(r"(\w+)\[\]|(?i:list|array|sequence|iterable)(?:\.?[\[<]| of )(\w+)[\]>]?")
_CHOICES = re.compile(r"\(?(?:(['\"])[^'\"]*\1 ?\|? ?)+\)?")


def sorts(text: str) -> set[str]:
    return {sort for sort, words in _SORTS.items() if re.search(rf"\b(?:{words})s?\b", text, re.I)}


def sort_of(argument: Argument) -> set[str]:
    """Empty for a value of a class that has no sort here."""
    return sorts(argument.kinds[0]) if argument.kinds else set()


def declared_sorts(declared: str) -> set[str]:
    """The sorts that a type allows. Empty if it also allows something that has no sort here."""
    outer = re.sub(r"[\w.]+\[\]|\(.*\)\[\]", "array", declared)
    inner = r"(?<!Optional)(?<!Union)[\[<].*[\]>]|\bof \w+|\bor\b|Union|default.*"
    words = re.findall(r"[\w*]+", re.sub(inner, "", outer))
    return sorts(" ".join(words)) if all(map(sorts, words)) and "{" not in outer else set()


def goes_against(declared: str, argument: Argument) -> bool:
    """Only where that is certain: by its sort, its first item, its choices or its required keys."""
    source, own, allowed = argument.source, sort_of(argument), declared_sorts(declared)
    if own and allowed and not own & allowed:
        return True
    if (item := _ITEM_TYPE.fullmatch(declared)) and source.startswith("["):
        first = {sort for sort, form in _FIRST_ITEM.items() if re.match(rf"\[\s*{form}", source)}
        wanted = sorts(item[1] or item[2])
        return bool(first and wanted and not first & wanted)
    if _CHOICES.fullmatch(declared) and source.startswith(("'", '"')):
        return source[1:-1] not in re.findall(r"['\"]([^'\"]*)['\"]", declared)
    if re.fullmatch(r"\{[^{}|]*\}", declared) and source.startswith("{") and "..." not in source:
        return not set(re.findall(r"(\w+):", declared)) <= set(re.findall(r"\w+", source))
    return False
