"""The languages that Verdict knows. Each is a folder here whose package has a `LANGUAGE`."""

from functools import cache, reduce
from importlib import import_module

from bot.workspace.languages.language import LanguageSupport, TraceFormat

# Where nothing else decides between two, the earlier one wins.
_FOLDERS = (
    "python",
    "javascript",
    "go",
    "rust",
)


@cache
def registered() -> tuple[LanguageSupport, ...]:
    """Loaded on first use, since the toolchains import `layout`, which asks for them here."""
    return tuple(import_module(f"{__package__}.{folder}").LANGUAGE for folder in _FOLDERS)


@cache
def trace_format() -> TraceFormat:
    """Every language's at once, since a trace does not say which language it is in."""
    formats = [language.traces for language in registered()]
    return TraceFormat(
        tuple(pattern for each in formats for pattern in each.frames_above),
        tuple(pattern for each in formats for pattern in each.frames_below),
        tuple(pattern for each in formats for pattern in each.line_markers),
        tuple(pattern for each in formats for pattern in each.last_lines),
        tuple(pattern for each in formats for pattern in each.handled),
        tuple(pattern for each in formats for pattern in each.panics),
        lambda message: reduce(lambda text, each: each.modernise(text), formats, message),
    )
