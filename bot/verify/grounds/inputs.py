"""Holds a call's arguments against what the function says that it takes."""

import re
from collections.abc import Iterator

from bot.search.locations import source_lines
from bot.verify.candidate import Argument
from bot.verify.grounds.definitions import Definition, Passage
from bot.verify.grounds.types import declared_sorts, goes_against, sort_of, sorts
from bot.verify.signature import production_frames
from bot.workspace.results import Failure
from report_formats.model import Statement

_SHALLOW = 3  # Frames: a public function, its helper, and a callback of theirs.
_DECLARATIONS = (
    r"@param +\{(?P<type>.+?)\} +\[?NAME(?![\w.])",
    r":param +(?P<type>.+?) +NAME:",
    r":type +NAME: *(?P<type>.+)",
    r"NAME +\((?P<type>.+?)\):",
    r"NAME +: +(?P<type>.+)",
)
# A condition on the input, and the values that plainly break it.
_CONDITIONS = {
    r"non-?empty|at least one|not (?:be )?empty": r"\[\]|\(\)|\{\}|''|\"\"",
    r"non-?negative|not (?:be )?negative": r"-[\d.]+",
    r"(?<!non-)positive|greater than (?:0|zero)": r"-[\d.]+|0",
    r"non-?zero|not (?:be )?(?:0|zero)": r"0|0\.0",
}
_RESTRICTS = re.compile(
    r"\b(?:must|assum\w+|ha(?:s|ve) to|needs?|requires?|required|expects?|should be|only|one of"
    r"|(?:un|not )supported|between \S+ and|at (?:most|least)|(?:less|greater|more) than|up to"
    r"|in the range|from \d+ to|fails|raises?|throws?|undefined behaviou?r|valid|first call)\b",
    re.IGNORECASE,
)


def misuse(function: Definition, arguments: tuple[Argument, ...]) -> Iterator[Statement]:
    """Each line of the function's own that the call goes against."""
    for argument in arguments:
        name = _name(function, argument)
        given = f"the report passes `{argument.source[:80]}`"
        given += f", of type `{argument.kinds[0]}`" if argument.source.isidentifier() else ""
        if argument.misfit:
            text = f"`{function.name}` declares `{name}` as `{argument.misfit}`, and {given}."
            yield Statement(text=text, location=function.place(function.header))
        for declared, passage in _declarations(function, name):
            is_optional = f"[{name}" in passage.text or re.search("[?=]", function.parameters[name])
            is_left_out = is_optional and "nothing" in sort_of(argument)
            if not is_left_out and goes_against(declared, argument):
                text = f"`{function.name}` declares `{name}` as `{declared}`, and {given}."
                yield Statement(text=text, location=function.place(passage))
        for passage in _about(function, name):
            if any(
                re.search(condition, passage.text, re.I) and re.fullmatch(values, argument.source)
                for condition, values in _CONDITIONS.items()
            ):
                yield quote(function, passage, f"But {given}.")


def is_shallow(failure: Failure) -> bool:
    """An error near the surface is often about the input, and a deep one seldom is."""
    return len(set(production_frames(failure))) <= _SHALLOW


def sorts_named_by(failure: Failure) -> set[str]:
    """The sorts of value that an error complains of."""
    named = re.findall(r"'\w+'|\b(?:null|undefined|None|str|int)\b", failure.headline)
    return set() if failure.kind == "KeyError" else sorts(" ".join(named))


def blamed(function: Definition, argument: Argument, failure: Failure) -> bool:
    """Whether the error may be how the function turns down this argument, or what is in it."""
    message, source = failure.message.partition("\n")[0], argument.source
    declarations = _declarations(function, _name(function, argument))
    is_declared = any(sort_of(argument) & declared_sorts(one) for one, _ in declarations)
    by_name = re.match(rf"{re.escape(argument.parameter)}(?:\.\w+)? is not", message)
    if not is_declared and (by_name or sort_of(argument) & sorts_named_by(failure)):
        return True
    value = source.strip("'\"")
    if failure.kind not in ("TypeError", "AttributeError", "KeyError"):
        return bool(value and re.search(rf"(?:^|['\"]|: ){re.escape(value)}(?:$|['\"])", message))
    # An item of the wrong type, or a key that is missing. An index past the end is neither.
    is_filled = re.match(r"[\[({]\s*[^\s\])}]|[\w$]+$", source)
    has_keys = "{" in source or {"dict", "Object"} & set(argument.kinds[:1])
    has_items = "list" in sort_of(argument) and (
        "undefined" not in message or "undefined" in source
    )
    is_key = failure.kind == "KeyError" and message.strip("'\"") == value
    return is_key or bool(is_filled and (has_keys or has_items) and is_shallow(failure))


def asks_for_another_sort(function: Definition, argument: Argument) -> Passage | None:
    """The prose that says what the function takes, if it never speaks of this argument's sort."""
    said = [one for one in _about(function, _name(function, argument)) if sorts(one.text)]
    is_named = any(sorts(one.text) & sort_of(argument) for one in said)
    return said[0] if said and sort_of(argument) and not is_named else None


def restriction(
    function: Definition, arguments: tuple[Argument, ...], *, anywhere: bool
) -> Passage | None:
    """A condition that takes a reader to check: on these arguments, or `anywhere` in the docs."""
    about = [one for it in arguments for one in _about(function, _name(function, it))]
    passages = [*about, *(function.documentation if anywhere else ())]
    # To promise a named error for some input is not to allow an accident for it.
    conditions = (one for one in passages if not re.search(r"\w(?:Error|Exception)\b", one.text))
    return next((passage for passage in conditions if _RESTRICTS.search(passage.text)), None)


def leaves_out(function: Definition, arguments: tuple[Argument, ...], failure: Failure) -> bool:
    """Whether the call may have failed for want of an argument that has no default."""
    rest = [*function.parameters.items()][len(arguments) :]
    missing = {name for name, after in rest if not re.search(r"[?=]", after)}
    frames = production_frames(failure)
    if "undefined" not in failure.message or len(frames) != 1:
        return False
    line = source_lines(function.tree.read(frames[0].path) or "")[frames[0].line - 1 :][:1]
    used = set(re.findall(r"[\w$]+", " ".join(line)))
    # A parameter that is destructured in the header has no name of its own.
    return any(name in used or not name.isidentifier() for name in missing)


def quote(function: Definition, passage: Passage, remark: str = "") -> Statement:
    words = re.sub(r"`+", "`", passage.text)
    words = words if len(words) <= 240 else f"{words[:240].rpartition(' ')[0]} …"
    text = f"The documentation of `{function.name}` says: “{words}” {remark}"
    return Statement(text=text.strip(), location=function.place(passage))


def _name(function: Definition, argument: Argument) -> str:
    position = int(argument.parameter) if argument.parameter.isdigit() else None
    names = [*function.parameters]
    return names[position] if position is not None and names[position:] else argument.parameter


def _declarations(function: Definition, name: str) -> Iterator[tuple[str, Passage]]:
    if name not in function.parameters:
        return
    if annotation := re.match(r"\??\s*:\s*([^=]+)", function.parameters[name]):
        yield annotation[1].strip(), function.header
        return  # Where the two differ, the annotation is the one that tools keep right.
    for passage in function.documentation:
        for form in _DECLARATIONS:
            if found := re.match(form.replace("NAME", re.escape(name)), passage.text):
                yield found["type"], passage


def _about(function: Definition, name: str) -> list[Passage]:
    """The documentation of one parameter. A function of one parameter opens with it."""
    opening = function.documentation[:2] if len(function.parameters) == 1 else ()
    return [
        passage
        for passage in function.documentation
        if (passage in opening or re.search(rf"\b{re.escape(name)}\b", passage.text))
        and not re.match(r"@returns?|:returns?|>>>", passage.text)
    ]
