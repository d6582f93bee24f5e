"""Turns what pydantic found wrong with an option into what a person should try."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails


def explain(problem: ErrorDetails, options: type[BaseModel]) -> str:
    match problem["type"]:
        case "extra_forbidden" | "invalid_key":
            *sections, key = map(str, problem["loc"])
            return f"it is not an option (try {_likely_options(options, sections, key)})"
        case "enum" | "literal_error":
            choices = re.findall(r"'(\w+)'", problem["ctx"]["expected"])
            return f"it is not one of the choices (try {_closest(problem['input'], choices)})"
        case "model_type" | "dict_type":
            return "it must be a list of `key: value` lines"
        case "list_type":
            return "it must be a list, with `- ` before each entry"
        case "bool_parsing" | "bool_type":
            return "it must be `true` or `false`"
        case "string_type" | "float_type" | "int_type" if problem["input"] is None:
            return "it has no value (try giving one, or removing the line)"
        case "float_type" | "int_type":
            kind = "a number" if problem["type"] == "float_type" else "a whole number"
            return f"it must be {kind}, with no quotes, unit or separator"
        case "string_type":
            return "it must be text (try quotes around it)"
        case "string_pattern_mismatch":
            return "it must be one line"
    reason = problem["msg"].removeprefix("Value error, ")
    return re.sub(r"^(Input|String) should", "it must", reason)


def _likely_options(options: type[BaseModel], sections: list[str], key: str) -> str:
    """Those like `key` beside it. A key that is only indented wrongly is named where it belongs."""
    homes = {"": list(options.model_fields)}
    for name, each in options.model_fields.items():
        if isinstance(each.default, BaseModel):
            homes[name] = list(type(each.default).model_fields)
    for home, keys in homes.items():
        if key in keys:
            return f"it under `{home}`" if home else "it with no indentation"
    for name in sections:
        if field := options.model_fields.get(name):  # The others are places in a list.
            options = _model_in(field.annotation) or options
    return _closest(key, options.model_fields)


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _closest(word: object, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(plain(str(word)[:100]), choices, n=1)
    return ", ".join(f"`{name}`" for name in close or choices)


def plain(text: str) -> str:
    """Without wide letters, odd spaces, or the NULs of a file that was saved as UTF-16."""
    return unicodedata.normalize("NFKC", text).replace("\0", "").lower()
