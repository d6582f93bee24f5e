"""Mends what comes of pasting code from a REPL, a class or a script into a report."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript.describe import JsStep, declared, describe


def tidied(steps: Sequence[JsStep], files: Mapping[str, str]) -> list[JsStep]:
    mended = [_with_files(_without_echo(step), files) for step in _with_declarations(steps)]
    mended = [_without_this(step, mended[:index]) for index, step in enumerate(mended)]
    return _hoisted(mended)


def _with_node(step: JsStep, node: n.Stmt) -> JsStep:
    return replace(step, statement=describe(node, step.statement))


def _with_declarations(steps: Sequence[JsStep]) -> Iterator[JsStep]:
    """A REPL lets `x = 1` declare `x`."""
    known: set[str] = set()
    for step in steps:
        match step.statement.node:
            case n.Evaluate(n.Binary(n.Name(name) as target, "=", value)) if name not in known:
                step = _with_node(step, n.Declare("let", target, value))
        known |= declared(filter(None, [step.statement.node]))
        yield step


def _without_echo(step: JsStep) -> JsStep:
    """A REPL answers a declaration, and a call that prints, with `undefined`."""
    if (
        isinstance(step.statement.node, n.Declare)
        and step.actual == "undefined"
        and not step.statement.comment
    ):
        return replace(step, actual=None, displayed=False)
    if step.statement.prints and step.actual:
        return replace(step, actual=step.actual.removesuffix("\nundefined"))
    return step


def _with_files(step: JsStep, files: Mapping[str, str]) -> JsStep:
    """A file that the report quotes and then reads is used as text, with no file system."""

    def content(part: n.Node) -> n.Node | None:
        match part:
            case n.Call(callee, (n.Constant(str(path)), *encoding)):
                text = files.get(posixpath.normpath(path))
                if text is not None and n.dotted(callee)[-1:] == ("readFileSync",):
                    return n.Constant(text) if encoding else n.call("Buffer.from", n.Constant(text))
        return None

    node = step.statement.node
    return _with_node(step, n.rewrite(node, content)) if node and files else step


def _without_this(step: JsStep, before: Sequence[JsStep]) -> JsStep:
    """In code from a class, `this.start` means the block's one variable that is named like it."""
    node = step.statement.node
    if node is None or "this" not in step.statement.uses:
        return step
    names = declared(s.statement.node for s in before if s.statement.node and s.block == step.block)

    def variable(part: n.Node) -> n.Node | None:
        match part:
            case n.Member(n.Name("this"), str(key)):
                alike = [key] if key in names else [name for name in names if name.startswith(key)]
                return n.Name(alike[0]) if len(alike) == 1 else None
        return None

    return replace(_with_node(step, n.rewrite(node, variable)), altered=True)


def _hoisted(steps: Sequence[JsStep]) -> list[JsStep]:
    """A function may be called above its declaration, but steps run one by one."""
    ordered: list[JsStep] = []
    for step in steps:
        node, names = step.statement.node, step.statement.defines
        place = len(ordered)
        if isinstance(node, n.Declare) and node.keyword == "function":
            block = (index for index, other in enumerate(ordered) if other.block == step.block)
            place = next((i for i in block if ordered[i].statement.uses & names), place)
        ordered.insert(place, step)
    return ordered
