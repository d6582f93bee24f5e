"""Whether an error is an accident, on input that the function's signature and docs allow."""

import re
from itertools import pairwise

from bot.search.locations import locate
from bot.verify.candidate import Check
from bot.verify.evidence import Standing
from bot.verify.failures import SLIPS
from bot.verify.grounds import inputs
from bot.verify.grounds.definitions import Definition
from bot.verify.signature import production_frames
from bot.workspace.results import Failure
from bot.workspace.tree import Tree
from report_formats.model import Ground, Statement

_INVERSES = (
    ("dump", "load"),
    ("stringify", "parse"),
    ("encode", "decode"),
    ("serialize", "deserialize"),
    ("unstructure", "structure"),
    ("pack", "unpack"),
    ("compress", "decompress"),
    ("to", "from"),
)


def weigh_error(
    tree: Tree, function: Definition | None, check: Check, failure: Failure
) -> Standing:
    frames = production_frames(failure)
    place = locate(tree, frames[0].path, frames[0].line, frames[0].line, "") if frames else None
    kind = f"`{failure.kind}`"
    if pair := _round_trip(check):
        text = f"`{pair[1]}` can't read what `{pair[0]}` wrote."
        return Standing(Ground(kind="contradiction", text=text, location=place))
    if failure.origin == "refusal":
        text = f"The project raises this {kind} on purpose."
        return Standing(context=Statement(text=text, location=place))
    if function and (doubt := _doubt_about_the_input(function, check, failure)):
        return doubt
    if failure.kind == "TimeoutError":
        text = "The call does not end, on input that nothing in its documentation rules out."
        place = function.place(function.header) if function else place
        return Standing(Ground(kind="crash", text=text, location=place))
    if not frames or not _is_accident(failure):
        return Standing()
    name = f"`{function.name}`" if function else "the code"
    text = (
        f"The {kind} is an accident, not a check, and nothing in the signature or documentation "
        f"of {name} rules this input out."
    )
    return Standing(Ground(kind="crash", text=text, location=place))


def _is_accident(failure: Failure) -> bool:
    """Other errors are how a library that the project calls turns bad input down."""
    frames = production_frames(failure)
    if failure.kind == "AssertionError":  # In the called function itself, it checks the input.
        return len(frames) > 1
    in_project = frames[0] == failure.frames[-1]
    return failure.kind in SLIPS or (failure.kind in ("ValueError", "RuntimeError") and in_project)


def _doubt_about_the_input(function: Definition, check: Check, failure: Failure) -> Standing | None:
    arguments = check.calls[-1].arguments if check.calls else ()
    for passage in function.documentation:
        if re.search(rf"\b{re.escape(failure.kind)}\b", passage.text):
            return Standing(context=inputs.quote(function, passage))
    if not check.calls and inputs.sorts_named_by(failure):
        return Standing()  # With no record of the arguments, any of them may be to blame.
    for argument in inputs.blamed(arguments, failure):
        if failure.kind in ("TypeError", "AttributeError"):
            if inputs.is_invited(function, argument) and len(argument.source.split()) == 1:
                continue
            if said := inputs.asks_for_another_sort(function, argument):
                remark = f"But the report passes `{argument.source}`."
                return Standing(objection=inputs.quote(function, said, remark))
        return Standing()
    if condition := inputs.restriction(function, arguments):
        return Standing(context=inputs.quote(function, condition))
    return Standing() if check.calls and inputs.leaves_out(function, arguments, failure) else None


def _round_trip(check: Check) -> tuple[str, str] | None:
    """The two calls, if the failing one is given what its inverse has just made."""
    for writer, reader in pairwise(check.calls[-2:]):
        wrote, reads = (call.name.rpartition(".")[2] for call in (writer, reader))
        source = reader.arguments[0].source if reader.arguments else ""
        is_passed_on = source.isidentifier() or re.fullmatch(rf"[\w.$]*{wrote}\(.*\)", source)
        if is_passed_on and any(wrote.replace(a, b, 1) == reads != wrote for a, b in _INVERSES):
            return wrote, reads
    return None
