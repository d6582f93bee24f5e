"""Lays all of a report's code out as one session, with each claim on the step that it is about."""

import re
from dataclasses import replace
from typing import Generic

from bot.investigators.builtin.language import Language
from bot.investigators.builtin.matching import words
from bot.investigators.builtin.plan import N, Plan, Statement, Step
from bot.issue.reading import Block, Exchange, Reading, Remark, ReportedError, Role, read_remark

MAX_STEPS = 150
MAX_BLOCK = 20_000  # Characters. Anything longer is a log or a data file.
_ANNOUNCES_OUTPUT = re.compile(
    r"\b(?:outputs?|prints?|printed|gives?|returns?|results?|produces|yields|shows|get|got)\b"
    r"[^.]{0,30}$",
    re.IGNORECASE,
)
_ENDS_IN_OUTPUT = re.compile(r"\boutput\W{0,4}$", re.IGNORECASE)
_LISTING = re.compile(r"cat \S+\.(?:py|[cm]?[jt]s)$")
_INTERPRETER = re.compile(r"(?:python[\d.]*|py|node|ts-node|tsx) (?!-V|--version|-m )|\./")
_ONE_LINER = re.compile(r"\S+ -[ce] (['\"])(?P<code>.*)\1", re.DOTALL)
_OUTPUT_FENCES = ("", "text", "txt", "plain", "console", "output")


def read_session(reading: Reading, language: Language[N]) -> tuple[Plan[N], list[str]]:
    """The session, and a sentence for each thing cut at a limit."""
    session = _Session(reading, language)
    cut = []
    for number, block in enumerate(reading.blocks):
        if len(block.text) > MAX_BLOCK:
            cut.append(f"Blocks of more than {MAX_BLOCK:,} characters were not read as code.")
        elif sum(map(len, session.scripts)) > MAX_STEPS:
            break
        elif block.role not in (Role.PATCH, Role.ENVIRONMENT):
            session.add(number, block)
    steps = session.finish()
    if len(steps) > MAX_STEPS:
        cut.append(f"Only the first {MAX_STEPS} quoted statements were read.")
    files = {b.filename: f"{b.text}\n" for b in session.data if b.filename}
    return Plan(tuple(steps[:MAX_STEPS]), files), list(dict.fromkeys(cut))


class _Session(Generic[N]):
    def __init__(self, reading: Reading, language: Language[N]) -> None:
        self.scripts: list[list[Step[N]]] = []
        self.data: list[Block] = []
        self._reading = reading
        self._language = language
        self._values: list[Block] = []
        self._awaiting_output: list[Step[N]] = []

    def add(self, number: int, block: Block) -> None:
        if block.form == "value":
            self._values.append(block)
        elif block.prompt == "shell":
            for exchange in block.exchanges[:MAX_STEPS]:
                self._shell(number, block, exchange)
        elif block.prompt:
            self.scripts.append(self._transcript(number, block))
            self._awaiting_output = []
        elif block.form == "inline":
            self.scripts.append(self._inline(number, block))
        elif steps := self._script(number, block):
            self.scripts.append(steps)
            self._awaiting_output = steps
        elif block.filename:
            self.data.append(block)
        elif block.role is not Role.NEUTRAL or self._is_output(block):
            self._show(block.text, block.role)

    def finish(self) -> list[Step[N]]:
        # Code spans go last, since the prose often names a call before a block sets it up.
        scripts = sorted(filter(None, self.scripts), key=lambda script: script[0].inline)
        for script in scripts:
            script[-1] = replace(script[-1], reported=not script[-1].inline)
        steps = _merge_wishes([step for script in _set_up_first(scripts) for step in script])
        looked_at = [i for i, s in enumerate(steps) if s.displayed and s.role is not Role.WORKING]
        looked_at = [index for index in looked_at if not steps[index].inline] or looked_at
        if len(looked_at) == 1:
            for block in self._values:
                steps[looked_at[0]] = self._with_output(steps[looked_at[0]], block.text, block.role)
        frames = (frame for error in self._reading.errors for frame in error.frames)
        named = words(self._reading.title) | {frame.function.lower() for frame in frames}
        return [replace(step, reported=_is_reported(step, named)) for step in steps]

    def _shell(self, number: int, block: Block, exchange: Exchange) -> None:
        """No command is run, but one may show a script, or what the last script printed."""
        listing, one_liner = _LISTING.match(exchange.source), _ONE_LINER.fullmatch(exchange.source)
        source = exchange.output if listing else one_liner["code"] if one_liner else ""
        if steps := self._script(number, replace(block, text=source, language="", lead="")):
            self.scripts.append(steps)
            self._awaiting_output = steps
        if _INTERPRETER.match(exchange.source) and (steps or not one_liner):
            self._show(exchange.output, block.role)

    def _transcript(self, number: int, block: Block) -> list[Step[N]]:
        steps: list[Step[N]] = []
        for exchange in block.exchanges[:MAX_STEPS]:
            quoted = self._language.read(exchange.source, "")
            if not quoted and exchange.output:
                quoted = [Statement(None, "it could not be parsed")]
            steps += [self._step(number, block, s, s.kind == "expression") for s in quoted]
            if quoted and exchange.output:
                steps[-1] = self._with_output(steps[-1], exchange.output, block.role)
        return steps

    def _inline(self, number: int, block: Block) -> list[Step[N]]:
        quoted = (
            self._language.read(block.text, "") if re.search(r"[(=]|import ", block.text) else []
        )
        steps = [
            replace(self._step(number, block, s, s.kind == "expression"), inline=True)
            for s in quoted
            if s.node is not None or block.role is Role.FAILING
        ]
        if steps:
            steps[-1] = self._with_remark(steps[-1], block.remark)
        return steps

    def _script(self, number: int, block: Block) -> list[Step[N]]:
        quoted = self._language.read(block.text, block.language)[: MAX_STEPS + 1]
        does_more = any(s.kind not in ("expression", "other") or s.prints for s in quoted)
        has_calls = any(s.calls and s.node is not None for s in quoted)
        may_be_output = self._awaiting_output and (
            block.role in (Role.EXPECTED, Role.UNCLEAR)
            or (block.language in _OUTPUT_FENCES and _ANNOUNCES_OUTPUT.search(block.lead))
        )
        is_output = may_be_output and _ENDS_IN_OUTPUT.search(block.lead)
        if not quoted or is_output or (not does_more and (may_be_output or not has_calls)):
            return []
        is_printing = any(s.prints for s in quoted)
        last = None if is_printing or quoted[-1].kind != "expression" else quoted[-1]
        return [self._step(number, block, s, s.prints or s is last) for s in quoted]

    def _step(self, number: int, block: Block, statement: Statement[N], shown: bool) -> Step[N]:
        step = Step(statement, number, role=block.role, displayed=shown and _has_value(statement))
        for line in statement.lead.splitlines():
            step = self._with_remark(step, replace(read_remark(line), actual=None))
        for line in statement.comment.splitlines():
            remark = read_remark(line)
            if self._error_in(line) and remark.role is not Role.WORKING:
                step = replace(step, error=self._error_in(line), role=Role.FAILING, marked=True)
            else:
                step = self._with_remark(step, remark)
        return step

    def _with_remark(self, step: Step[N], remark: Remark) -> Step[N]:
        if remark.role in (Role.FAILING, Role.WORKING):
            step = replace(step, role=remark.role, marked=True)
        if remark.actual:
            step = self._with_output(step, remark.actual, Role.FAILING)
        if remark.expected:
            step = self._with_output(step, remark.expected, Role.EXPECTED)
        return step

    def _with_output(self, step: Step[N], text: str, role: Role) -> Step[N]:
        if role is not Role.EXPECTED and (error := self._error_in(text)):
            return replace(step, error=step.error or error)
        if step.statement.node is not None and not _has_value(step.statement):
            return step
        if role is Role.EXPECTED:
            return replace(step, expected=step.expected or text, displayed=True)
        return replace(step, actual=step.actual or text, displayed=True)

    def _show(self, text: str, role: Role) -> None:
        """Give a block of output to the script before it."""
        script = self._awaiting_output
        is_aside = role in (Role.WORKING, Role.UNCLEAR) and not self._error_in(text)
        if not script or not text.strip() or is_aside:
            return
        shown = [index for index, step in enumerate(script) if step.displayed]
        lines = text.split("\n")
        if role is not Role.EXPECTED and self._error_in(text):
            script[-1] = self._with_output(script[-1], text, role)
        elif len(shown) in (1, len(lines)):
            for index, part in zip(shown, lines if shown[1:] else [text], strict=True):
                script[index] = self._with_output(script[index], part, role)
        elif role is not Role.EXPECTED:
            for index in shown:
                script[index] = replace(script[index], actual=text, shared=True)

    def _is_output(self, block: Block) -> bool:
        return not block.lead or bool(
            _ANNOUNCES_OUTPUT.search(block.lead) or self._error_in(block.text)
        )

    def _error_in(self, text: str) -> ReportedError | None:
        errors = (error for error in self._reading.errors if error.kind in text)
        return max(errors, key=lambda error: error.message in text, default=None)


def _has_value(statement: Statement[N]) -> bool:
    return statement.prints or statement.kind in ("expression", "assignment")


def _is_reported(step: Step[N], named: set[str]) -> bool:
    is_named = any(name.lower() in named for name in step.statement.calls)
    return step.reported or is_named or bool(step.error or step.actual or step.expected)


def _set_up_first(scripts: list[list[Step[N]]]) -> list[list[Step[N]]]:
    """Bring forward what is explained afterwards: "`f(x)` fails, where `x = g(1)`"."""
    ordered: list[list[Step[N]]] = []
    pending = list(scripts)
    defined: set[str] = set()
    while pending:
        script = pending.pop(0)
        defined |= _defined_by(script)
        unknown = {name for step in script for name in step.statement.uses} - defined
        for later in list(pending):
            only_defines = all(s.statement.defines and not (s.error or s.marked) for s in later)
            if only_defines and unknown & _defined_by(later):
                pending.remove(later)
                ordered.append(later)
                defined |= _defined_by(later)
                unknown -= defined
        ordered.append(script)
    return ordered


def _defined_by(script: list[Step[N]]) -> set[str]:
    return {name for step in script for name in step.statement.defines}


def _merge_wishes(steps: list[Step[N]]) -> list[Step[N]]:
    """A call that is shown again with the wanted output gives that to its first showing."""
    merged: list[Step[N]] = []
    for step in steps:
        same = [i for i, other in enumerate(merged) if other.statement.text == step.statement.text]
        if same and step.expected and not step.actual and not merged[same[-1]].expected:
            merged[same[-1]] = replace(merged[same[-1]], expected=step.expected, displayed=True)
        else:
            merged.append(step)
    return merged
