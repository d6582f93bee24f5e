"""Holds a call's arguments against what the function says that it takes."""

import re
from collections.abc import Iterator

from bot.verify.candidate import Argument
from bot.verify.grounds.definitions import Definition, Passage
from bot.verify.signature import production_frames
from bot.workspace.results import Failure
from report_formats.model import Statement

# The words for each sort of value, in annotations and in prose, in any of our languages.
_SORTS = {
    "text": "str|string|text",
    "number": "int|integer|float|number|bigint",
    "truth": "bool|boolean",
    "list": "list|tuple|array|sequence",
    "mapping": "dict|dictionary|mapping",
    "function": "function|callable",
    "nothing": "none|nonetype|null|undefined|optional",
}
_NESTED = {"text": r"['\"]", "nothing": r"\b(?:None|null|undefined)\b"}
_SHALLOW = 2  # A public function and its helper.
_DECLARATIONS = (
    r"@param +\{(?P<type>.+?)\} +\[?NAME\b",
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
_RESTRICTS = re.compile(r"\b(?:must|assum\w+|ha(?:s|ve) to be|only (?:\w+ )?supported)\b", re.I)


def sorts(text: str) -> set[str]:
    return {sort for sort, words in _SORTS.items() if re.search(rf"\b(?:{words})s?\b", text, re.I)}


def declared_sorts(declared: str) -> set[str]:
    """The sorts that a type allows. Empty if it also allows something that has no sort here."""
    outer = re.sub(r"[\w.]+\[\]|\(.*\)\[\]", "array", declared)
    outer = re.sub(
        r"(?<!Optional)(?<!Union)[\[<].*[\]>]|\bof \w+|\bor\b|Union|default.*", "", outer
    )
    words = re.findall(r"[\w*]+", outer)
    return sorts(outer) if all(map(sorts, words)) else set()


def misuse(function: Definition, arguments: tuple[Argument, ...]) -> Iterator[Statement]:
    """Each line of the function's own that the call goes against."""
    for argument in arguments:
        name, own = _name(function, argument), _sort(argument)
        given = f"the report passes `{argument.source[:80]}`, of type `{argument.kinds[0]}`"
        if argument.misfit:
            text = f"`{function.name}` declares `{name}` as `{argument.misfit}`, and {given}."
            yield Statement(text=text, location=function.place(function.header))
        for declared, passage in _declarations(function, name):
            allowed = declared_sorts(declared)
            is_optional = f"[{name}" in passage.text or re.search("[?=]", function.parameters[name])
            may_be_left_out = "nothing" in own and is_optional
            if own and allowed and not (own & allowed or may_be_left_out):
                text = f"`{function.name}` takes `{name}` as `{declared}`, and {given}."
                yield Statement(text=text, location=function.place(passage))
        for passage in _about(function, name):
            if any(
                re.search(condition, passage.text, re.I) and re.fullmatch(values, argument.source)
                for condition, values in _CONDITIONS.items()
            ):
                yield quote(function, passage, f"But {given}.")


def blamed(arguments: tuple[Argument, ...], failure: Failure) -> Iterator[Argument]:
    """The arguments whose name, type or value the error's message gives as its reason."""
    message = failure.message.partition("\n")[0]
    is_shallow = len(production_frames(failure)) <= _SHALLOW
    about_types = failure.kind in ("TypeError", "AttributeError")
    named = sorts_named_by(failure)
    for argument in arguments:
        value = argument.source.strip("'\"")
        inside = {sort for sort, form in _NESTED.items() if re.search(form, argument.source)}
        by_type = (_sort(argument) | (inside if is_shallow else set())) & named
        by_name = re.match(rf"{re.escape(argument.parameter)}(?:\.\w+)? is not", message)
        by_value = value and re.search(rf"(?:^|['\"]){re.escape(value)}(?:$|['\"])", message)
        if by_type or (by_name if about_types else by_value):
            yield argument


def sorts_named_by(failure: Failure) -> set[str]:
    """The sorts of value that an error about types complains of."""
    named = re.findall(r"'\w+'|\b(?:null|undefined|None|str|int)\b", failure.headline)
    return sorts(" ".join(named)) if failure.kind in ("TypeError", "AttributeError") else set()


def is_invited(function: Definition, argument: Argument) -> bool:
    """Whether the function declares that it takes this sort of value."""
    declarations = _declarations(function, _name(function, argument))
    return any(_sort(argument) & declared_sorts(declared) for declared, _ in declarations)


def asks_for_another_sort(function: Definition, argument: Argument) -> Passage | None:
    """The prose that says what the function takes, if it never speaks of this argument's sort."""
    said = [one for one in _about(function, _name(function, argument)) if sorts(one.text)]
    is_named = any(sorts(one.text) & _sort(argument) for one in said)
    return said[0] if said and _sort(argument) and not is_named else None


def restriction(function: Definition, arguments: tuple[Argument, ...]) -> Passage | None:
    """A condition on the input that takes a reader to check."""
    about = (one for it in arguments for one in _about(function, _name(function, it)))
    return next((passage for passage in about if _RESTRICTS.search(passage.text)), None)


def leaves_out(function: Definition, arguments: tuple[Argument, ...], failure: Failure) -> bool:
    """Whether the call may have failed for want of an argument that has no default."""
    rest = [*function.parameters.values()][len(arguments) :]
    is_short = any(not re.search(r"[?=]|^\.\.\.|^\*", one) for one in rest)
    return is_short and "undefined" in failure.message and len(production_frames(failure)) == 1


def quote(function: Definition, passage: Passage, remark: str = "") -> Statement:
    words = re.sub(r"`+", "`", passage.text)
    words = words if len(words) <= 240 else f"{words[:240].rpartition(' ')[0]} …"
    text = f"The documentation of `{function.name}` says: “{words}” {remark}"
    return Statement(text=text.strip(), location=function.place(passage))


def _sort(argument: Argument) -> set[str]:
    return sorts(argument.kinds[0]) if argument.kinds else set()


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
