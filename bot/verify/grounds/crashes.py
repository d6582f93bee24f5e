"""Whether an error is an accident, on input that the function's signature and docs allow.

Whatever might rule the input out and can't be checked counts against the ground.
"""

import re
from itertools import pairwise

from bot.search.locations import locate
from bot.verify.candidate import Check
from bot.verify.evidence import Standing
from bot.verify.failures import SLIPS, is_slip_panic
from bot.verify.grounds import examples, inputs
from bot.verify.grounds.definitions import Definition, definition_at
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
    if expected := next(examples.expected_errors(tree, check), None):
        return Standing(objection=expected)
    if function and (writer := _inverse_before(tree, check)):
        for one in (writer, function):
            if condition := inputs.restriction(one, (), anywhere=True):
                return Standing(context=inputs.quote(one, condition))
        text = f"`{function.name}` can't read what `{writer.name}` wrote."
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


def weigh_server_error(tree: Tree, failure: Failure) -> Standing:
    """Anyone may send any request, so no input is ruled out, and a library's error counts too."""
    frame, kind = production_frames(failure)[0], f"`{failure.kind}`"
    place = locate(tree, frame.path, frame.line, frame.line, "")
    if failure.origin == "refusal":
        text = f"The project raises this {kind} on purpose."
        return Standing(context=Statement(text=text, location=place))
    text = f"The {kind} is an accident that nothing catches, so the request ends in a server error."
    return Standing(Ground(kind="crash", text=text, location=place))


def _is_accident(failure: Failure) -> bool:
    """Other errors are how a library that the project calls turns bad input down."""
    frames = production_frames(failure)
    if failure.kind == "AssertionError":  # In the called function itself, it checks the input.
        return len(frames) > 1
    if failure.kind == "panic":
        return is_slip_panic(failure)
    in_project = frames[0] == failure.frames[-1]
    return failure.kind in SLIPS or (failure.kind in ("ValueError", "RuntimeError") and in_project)


def _doubt_about_the_input(function: Definition, check: Check, failure: Failure) -> Standing | None:
    arguments = check.calls[-1].arguments if check.calls else ()
    named = "[Pp]anics?" if failure.kind == "panic" else re.escape(failure.kind)
    for passage in function.documentation:
        if re.search(rf"\b{named}\b", passage.text):
            return Standing(context=inputs.quote(function, passage))
    name = function.name.rpartition(".")[2]
    if said := next(examples.mentions_of_error(function.tree, name, failure.kind), None):
        return Standing(context=said)
    suspects = [one for one in arguments if inputs.blamed(function, one, failure)]
    for argument in suspects if failure.kind in ("TypeError", "AttributeError") else ():
        if wanted := inputs.asks_for_another_sort(function, argument):
            remark = f"But the report passes `{argument.source}`."
            return Standing(objection=inputs.quote(function, wanted, remark))
    if condition := inputs.restriction(function, arguments, anywhere=inputs.is_shallow(failure)):
        return Standing(context=inputs.quote(function, condition))
    if not check.calls:  # With no record of the arguments, any of them may be to blame.
        return Standing() if inputs.sorts_named_by(failure) else None
    return Standing() if suspects or inputs.leaves_out(function, arguments, failure) else None


def _inverse_before(tree: Tree, check: Check) -> Definition | None:
    """The function whose output the failing call is given, if the one is the other's inverse."""
    for writer, reader in pairwise(check.calls[-2:]):
        wrote, reads = (call.name.rpartition(".")[2] for call in (writer, reader))
        source = reader.arguments[0].source if reader.arguments else ""
        is_passed_on = source.isidentifier() or re.fullmatch(rf"[\w.$]*{wrote}\(.*\)", source)
        is_inverse = any(wrote.replace(a, b, 1) == reads != wrote for a, b in _INVERSES)
        if is_passed_on and is_inverse and writer.path and writer.line:
            return definition_at(tree, writer.path, writer.line)
    return None
