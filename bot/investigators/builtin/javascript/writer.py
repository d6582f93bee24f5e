"""Writes the test for a plan, from its nodes alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.investigators.builtin import wording
from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import render
from bot.investigators.builtin.javascript.describe import JsStep, declared
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.literals import read_literal, usual_form
from bot.investigators.builtin.javascript.spec_file import SpecFile
from bot.investigators.builtin.language import Written
from bot.investigators.builtin.plan import (
    Differs,
    Equals,
    Finding,
    Hangs,
    Holds,
    Outcome,
    Raises,
    Trial,
)
from bot.verify.candidate import Symptom

TOO_SLOW = "did not finish within"
_RETHROW = """\
/** A fix may rightly reject the input with another error, but not with another crash. */
function rethrowIfCrash(error, reported) {
  const crash = /^ReferenceError|is not (a function|a constructor|iterable)|Cannot (read|set) prop/;
  if (String(error).includes(reported) || crash.test(String(error))) throw error;
}"""
_FINISHES_WITHIN = f"""\
/** No timer can interrupt a busy loop, but the time limit of `vm` can. */
function finishesWithin(seconds, call) {{
  try {{
    return vm.runInNewContext("call()", {{ call }}, {{ timeout: seconds * 1000 }});
  }} catch (error) {{
    if (error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    assert.fail(`{TOO_SLOW} ${{seconds}} seconds`);
  }}
}}"""
_WRONG_VALUE = Symptom("AssertionError")


def write_test(
    findings: Sequence[Finding[n.Stmt]], control: Trial[n.Stmt] | None, home: Home
) -> Written:
    path = home.place(wording.test_name(findings[0]))
    writer = _Writer(home, is_strict=False)
    text, tests, name = writer.write(findings, control, path)
    strict, _, _ = _Writer(home, is_strict=True).write(findings, control, path)
    return Written(path, {path: text}, tests, name, {path: strict})


class _Writer:
    """A strict test lets no error pass."""

    def __init__(self, home: Home, *, is_strict: bool) -> None:
        self._file = SpecFile(home)
        self._is_strict = is_strict

    def write(
        self, findings: Sequence[Finding[n.Stmt]], control: Trial[n.Stmt] | None, path: str
    ) -> tuple[str, tuple[tuple[str, Symptom], ...], str]:
        """The file, its tests and its control."""
        tests = tuple(map(self._add_check, findings))
        steps = findings[0].trial.plan.steps
        if control:
            nodes = _declared_once(control.plan.steps)
            lines = [*self._lines(nodes[:-1]), render.text(_discarded(nodes[-1]))]
            name = self._file.add("works on other input", lines, any(map(n.awaits, nodes)))
        else:
            imports = [node for node in _declared_once(steps) if isinstance(node, n.Import)]
            own = max(imports, key=lambda node: node.module.startswith("./"))
            name = self._file.add_import_control(own)
        checked = [step for step in steps if step.view]
        calls = (call for step in [*checked[:1], *reversed(steps)] for call in step.statement.calls)
        return self._file.text(next(calls, "the reported code"), path), tests, name

    def _add_check(self, finding: Finding[n.Stmt]) -> tuple[str, Symptom]:
        nodes = _declared_once(finding.trial.plan.steps)
        *before, last = nodes
        symptom, seconds = _WRONG_VALUE, None
        match finding.goal:
            case Raises(kind, text):
                title, symptom = f"does not throw {kind}", Symptom(kind, text)
                lines = [*self._lines(before), self._tolerant(_discarded(last), text or kind)]
            case Hangs(limit):
                title, symptom, seconds = "finishes", Symptom("AssertionError", TOO_SLOW), 2 * limit
                lines = [*self._lines(before), self._limited(_discarded(last), limit)]
            case Holds():
                title, lines = "satisfies the assertion", self._lines(nodes)
            case Equals():
                title = "gives the expected value"
                lines = [*self._lines(before), *self._equals(last, finding.target, finding.outcome)]
            case Differs():
                title = "does not give the wrong result"
                lines = list(self._differs(nodes, finding.trial.plan.steps))
        return self._file.add(title, lines, any(map(n.awaits, nodes)), seconds), symptom

    def _lines(self, nodes: Sequence[n.Stmt]) -> list[str]:
        lines = []
        for node in nodes:
            match node:
                case n.Import():
                    self._file.take(node)
                case n.Evaluate(n.Call(n.Member(n.Name("assert"), str(name)), (actual, wanted))):
                    lines.append(self._file.check(name, actual, wanted))
                case _:
                    lines.append(render.text(node))
        return lines

    def _tolerant(self, node: n.Stmt, reported: str) -> str:
        if self._is_strict:
            return render.text(node)
        self._file.use(_RETHROW)
        error = n.Name("error")
        handler = n.Evaluate(n.call("rethrowIfCrash", error, n.Constant(reported)))
        return render.text(n.Try((node,), error, (handler,)))

    def _limited(self, node: n.Stmt, seconds: int) -> str:
        self._file.use(_FINISHES_WITHIN)
        self._file.need_whole("assert")
        self._file.need_whole("vm")
        waits = n.awaits(node)
        body = node.value if isinstance(node, n.Evaluate) else (node,)
        call = n.call("finishesWithin", n.Constant(seconds), n.Function((), body, waits))
        return render.text(n.Evaluate(n.Unary("await", call) if waits else call))

    def _equals(self, node: n.Stmt, step: JsStep, outcome: Outcome) -> list[str]:
        setup, value = _result(node)
        value, wanted = self._comparable(value, _view_of_wish(step, outcome), step.expected or "")
        function = "deepStrictEqual" if isinstance(wanted, n.Array | n.Object) else "strictEqual"
        return [*self._lines(setup), self._file.check(function, value, wanted)]

    def _differs(self, nodes: Sequence[n.Stmt], steps: Sequence[JsStep]) -> Iterator[str]:
        is_single = sum(bool(step.view) for step in steps) == 1
        wrong: list[n.Expr] = []
        for node, step in zip(nodes, steps, strict=True):
            if not step.view:
                yield from self._lines([node])
                continue
            setup, value = _result(node)
            value, shown = self._comparable(value, step.view, step.actual or "")
            yield from self._lines(setup)
            if is_single:
                yield self._file.check("notDeepStrictEqual", value, shown)
                return
            yield from () if wrong else ["const results = [];"]
            yield render.text(n.Evaluate(n.call("results.push", value)))
            wrong.append(shown)
        yield "// At least one of these is wrong."
        yield self._file.check("notDeepStrictEqual", n.Name("results"), n.Array(tuple(wrong)))

    def _comparable(self, value: n.Expr, view: str, text: str) -> tuple[n.Expr, n.Expr]:
        """`value` as `sandboxed/views.cjs` looks at it, and the quoted text to compare that to."""
        literal = read_literal(text)
        if literal and view == "value":
            return value, literal
        if literal and view == "json":
            return n.call("JSON.parse", n.call("JSON.stringify", value)), literal
        if view == "text":
            return n.call("String", value), n.Constant(text)
        self._file.need_whole("util")
        return n.call("util.format", value), n.Constant(text)


def _view_of_wish(step: JsStep, outcome: Outcome) -> str:
    """The way in which the reporter looked at the value: `3` may be how the string "3" printed."""
    views = outcome.views
    for text in filter(None, (step.expected, step.actual)):
        literal = read_literal(text)
        for view in ("value", "json"):
            if literal and views.get(view) == usual_form(literal):
                return view
        for view in ("text", "printed"):
            if views.get(view) == text:
                return view
    wanted = read_literal(step.expected or "")
    is_printed_text = step.statement.prints and views.get("value", "").startswith('"')
    is_text = isinstance(wanted, n.Constant) and isinstance(wanted.value, str)
    return "text" if is_printed_text and not is_text else "value"


def _result(node: n.Stmt) -> tuple[list[n.Stmt], n.Expr]:
    """What has to come first, and the expression for a step's value."""
    match node:
        case n.Declare(_, n.Name() as name) | n.Evaluate(n.Binary(n.Name() as name, "=")):
            return [node], name
        case n.Declare(_, _, n.Expr() as value):
            whole = n.Name("whole")
            return [n.Declare("const", whole, value), replace(node, value=whole)], whole
    assert isinstance(node, n.Evaluate)
    return [], node.value


def _discarded(node: n.Stmt) -> n.Stmt:
    """The last step needs no variable for its value."""
    match node:
        case n.Declare("const" | "let" | "var", n.Name(), n.Expr() as value):
            return n.Evaluate(value)
    return node


def _declared_once(steps: Sequence[JsStep]) -> list[n.Stmt]:
    """Blocks of a report may each declare the same name, which only `var` allows."""
    nodes = [step.statement.node for step in steps if step.statement.node]
    declarations = Counter(name for node in nodes for name in declared([node]))
    changes = Counter(name for step in steps for name in step.statement.defines)

    def fitted(node: n.Stmt) -> n.Stmt:
        if not isinstance(node, n.Declare):
            return node
        names = declared([node])
        if any(declarations[name] > 1 for name in names):
            return replace(node, keyword="var")
        is_variable = node.keyword in ("const", "let", "var")
        return (
            replace(node, keyword="let")
            if is_variable and any(changes[x] > 1 for x in names)
            else node
        )

    return [fitted(node) for node in nodes]
