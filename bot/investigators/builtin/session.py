"""Reads each of a report's blocks as a script, with each claim on the step that it is about."""

import re
from dataclasses import replace

from bot.investigators.builtin import outputs, shell
from bot.investigators.builtin.joining import QuotedScript, joined
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.matching import words
from bot.investigators.builtin.plan import Plan, Step
from bot.investigators.builtin.statement import PlanStatement
from bot.issue.reading import (
    Block,
    Exchange,
    Reading,
    Remark,
    ReportedError,
    Role,
    is_older,
    read_remark,
)

MAX_STEPS = 150
MAX_BLOCK = 20_000  # Characters. Anything longer is a log or a data file.
_ANNOUNCES_OUTPUT = re.compile(
    r"\b(?:outputs?|prints?|printed|gives?|returns?|results?|produces|yields|shows|get|got)\b"
    r"[^.]{0,30}$",
    re.IGNORECASE,
)
_ENDS_IN_OUTPUT = re.compile(r"\boutput\W{0,4}$", re.IGNORECASE)
_PASTED_ERROR = re.compile(
    r"^(?:Traceback \(most recent|-{20}|(?:Uncaught )?[\w.]{0,100}(?:Error|Exception): )", re.M
)
_PRINTS = re.compile(r"\b(?:p?print|console\.log)\(")
_OUTPUT_FENCES = ("", "text", "txt", "plain", "console", "output")


def read_session(reading: Reading, language: PlanLanguage) -> tuple[Plan, list[str]]:
    """All of the report's code as one plan, and a sentence for each thing cut at a limit."""
    reader = _BlockReader(reading, language)
    cut = []
    for number, block in enumerate(reading.blocks):
        if len(block.text) > MAX_BLOCK:
            cut.append(f"Blocks of more than {MAX_BLOCK:,} characters were not read as code.")
        elif sum(len(script.steps) for script in reader.scripts) > MAX_STEPS:
            break
        elif block.role not in (Role.PATCH, Role.ENVIRONMENT):
            reader.add(number, block)
    steps = reader.finish()
    if len(steps) > MAX_STEPS:
        cut.append(f"Only the first {MAX_STEPS} quoted statements were read.")
    files = shell.quoted_files(reading)
    fixtures = {path: text for path, text in files.items() if path not in reader.started}
    return Plan(tuple(steps[:MAX_STEPS]), fixtures), list(dict.fromkeys(cut))


class _BlockReader:
    def __init__(self, reading: Reading, language: PlanLanguage) -> None:
        self.scripts: list[QuotedScript] = []
        self.started: set[str] = set()  # The scripts that a command line runs.
        self._reading = reading
        self._language = language
        self._values: list[Block] = []
        self._awaiting_output: list[Step] = []

    def add(self, number: int, block: Block) -> None:
        if block.form == "value":
            self._values.append(block)
        elif block.prompt == "shell":
            for exchange in block.exchanges[:MAX_STEPS]:
                self._shell(number, block, exchange)
        elif block.prompt:
            self.scripts.append(QuotedScript(block, self._transcript(number, block)))
            self._awaiting_output = []
        elif block.form == "inline":
            self.scripts.append(QuotedScript(block, self._inline(number, block)))
        elif not (self._script(number, block) or block.filename) and self._is_output(block):
            self._show(block.text, Role.EXPECTED if self._is_former(number) else block.role)

    def finish(self) -> list[Step]:
        steps = joined(self.scripts, self._language)
        if self._values and (index := self._subject_of_values(steps)) is not None:
            for block in self._values:
                steps[index] = self._with_output(steps[index], block.text, block.role)
        frames = (frame for error in self._reading.errors for frame in error.frames)
        named = words(self._reading.title) | {frame.function.lower() for frame in frames}
        return [
            new
            for step in steps
            for new in (*self._reference(step), replace(step, reported=_is_reported(step, named)))
        ]

    def _subject_of_values(self, steps: list[Step]) -> int | None:
        """The step that the prose speaks of, where it gives values and no call."""
        found = [i for i, step in enumerate(steps) if step.displayed or step.error]
        found = found or [i for i, step in enumerate(steps) if step.statement.target][-1:]
        wrong = {block.text for block in self._values if block.role is Role.FAILING}
        found = [index for index in found if steps[index].actual in wrong] or found
        found = [index for index in found if steps[index].role is not Role.WORKING]
        found = [index for index in found if not steps[index].inline] or found
        found = [index for index in found if steps[index].error or steps[index].marked] or found
        # A wrong value is held against the run, so a mistaken guess then goes no further.
        is_checkable = any(block.role is Role.FAILING for block in self._values)
        return found[-1] if len(found) == 1 or (found and is_checkable) else None

    def _reference(self, step: Step) -> list[Step]:
        """A wanted result that is given as a call is run too, to learn its value."""
        wanted = step.expected or ""
        match self._language.read(wanted, "") if "(" in wanted else []:
            case [PlanStatement(kind="expression", omission=None) as call] if call.parts[1:]:
                return [Step(call, step.block, inline=True, displayed=True, is_reference=True)]
        return []

    def _shell(self, number: int, block: Block, exchange: Exchange) -> None:
        """No command is run, but one may show a script, or what the last script printed."""
        plain = replace(block, language="", lead="", filename=None)
        if name := shell.listed_file(exchange):
            self._script(number, replace(plain, text=exchange.output, filename=name))
        elif run := shell.script_run(exchange):
            code, argv = run
            self.started.add(argv[0])
            if code and not self._script(number, replace(plain, text=code), block):
                return
            if argv[1:] and not self._give_arguments(argv):
                return
            self._show(exchange.output, block.role)

    def _give_arguments(self, argv: list[str]) -> bool:
        """False if the last script was already run with others. Only its first run is followed."""
        script, statement = self._awaiting_output, self._language.arguments(argv)
        if script and script[0].statement.changes != statement.changes:
            script.insert(0, Step(statement, script[0].block))
        return bool(script) and script[0].statement == statement

    def _transcript(self, number: int, block: Block) -> list[Step]:
        steps: list[Step] = []
        for exchange in block.exchanges[:MAX_STEPS]:
            quoted = self._language.read(exchange.source, "")
            if not quoted and exchange.output:
                quoted = [PlanStatement(omission="it could not be parsed")]
            steps += [self._step(number, block, s, s.kind == "expression") for s in quoted]
            if quoted and exchange.output:
                steps[-1] = self._with_output(steps[-1], exchange.output, block.role)
        return steps

    def _inline(self, number: int, block: Block) -> list[Step]:
        is_code = re.search(r"[(=]|import ", block.text)
        steps = [
            replace(self._step(number, block, s, s.kind == "expression"), inline=True)
            for s in (self._language.read(block.text, "") if is_code else [])
            if not s.omission or block.role is Role.FAILING
        ]
        if steps:
            steps[-1] = self._with_remark(steps[-1], block.remark)
        return steps

    def _script(self, number: int, block: Block, origin: Block | None = None) -> bool:
        """Add the block as a script, if it is one."""
        error = _PASTED_ERROR.search(block.text)
        end = error.start() if error and self._error_in(block.text[error.start() :]) else None
        quoted = self._language.read(block.text[:end], block.language)[: MAX_STEPS + 1]
        does_more = any(s.kind not in ("expression", "other") or s.prints for s in quoted)
        has_calls = any(s.calls and not s.omission for s in quoted)
        may_be_output = self._awaiting_output and (
            block.role in (Role.EXPECTED, Role.UNCLEAR)
            or (block.language in _OUTPUT_FENCES and _ANNOUNCES_OUTPUT.search(block.lead))
        )
        is_output = may_be_output and _ENDS_IN_OUTPUT.search(block.lead)
        if not quoted or is_output or (not does_more and (may_be_output or not has_calls)):
            return False
        steps = [
            self._step(number, block, *pair) for pair in zip(quoted, _shown(quoted), strict=True)
        ]
        self.scripts.append(QuotedScript(origin or block, steps))
        self._awaiting_output = steps
        if end:
            self._show(block.text[end:], block.role)
        return True

    def _step(self, number: int, block: Block, statement: PlanStatement, shown: bool) -> Step:
        step = Step(statement, number, role=block.role, displayed=shown)
        for line in statement.lead.splitlines():
            step = self._with_remark(step, replace(read_remark(line), actual=None))
        for line in statement.comment.splitlines():
            remark = read_remark(line)
            if self._error_in(line) and remark.role is not Role.WORKING:
                step = replace(step, error=self._error_in(line), role=Role.FAILING, marked=True)
                remark = Remark(expected=remark.expected)
            elif block.role is Role.EXPECTED and not remark.expected:
                remark = Remark(remark.role, expected=remark.actual)
            step = self._with_remark(step, remark)
        return step

    def _with_remark(self, step: Step, remark: Remark) -> Step:
        if remark.role in (Role.FAILING, Role.WORKING):
            step = replace(step, role=remark.role, marked=True)
        if remark.actual:
            step = self._with_output(step, remark.actual, Role.FAILING)
        if remark.expected:
            step = self._with_output(step, remark.expected, Role.EXPECTED)
        return step

    def _with_output(self, step: Step, text: str, role: Role) -> Step:
        if role is not Role.EXPECTED and (error := self._error_in(text)):
            return replace(step, error=step.error or error)
        if not (step.statement.omission or step.statement.has_value):
            return step
        if role is Role.EXPECTED:
            return replace(step, expected=step.expected or text, displayed=True)
        return replace(step, displayed=True) if step.actual else outputs.with_actual(step, text)

    def _show(self, text: str, role: Role) -> None:
        """Give a block of output to the script before it."""
        script = self._awaiting_output
        if not script or not text.strip():
            return
        if role is Role.WORKING and script[-1].role is not Role.WORKING:
            # Beside a wrong output, this is what the same code gave where it worked.
            has_wrong = any(step.actual or step.error for step in script)
            role = Role.EXPECTED if has_wrong else Role.UNCLEAR
        if role is Role.UNCLEAR and not self._error_in(text):
            return
        shown = [index for index, step in enumerate(script) if step.displayed]
        shown, lines = shown or [len(script) - 1], text.split("\n")
        if role is not Role.EXPECTED and self._error_in(text):
            script[-1] = self._with_output(script[-1], text, role)
        elif len(shown) in (1, len(lines)):
            for index, part in zip(shown, lines if shown[1:] else [text], strict=True):
                script[index] = self._with_output(script[index], part, role)
        elif role is Role.EXPECTED:
            for index in shown:
                script[index] = replace(script[index], shared_expected=text)
        else:
            for index in shown:
                script[index] = replace(script[index], actual=text, shared=True)

    def _is_former(self, number: int) -> bool:
        """Whether a block is an older release's output, beside that of a newer one."""
        block, blocks = self._reading.blocks[number], self._reading.blocks
        before = [other for other in blocks[:number] if other.form == block.form][-1:]
        after = [other for other in blocks[number + 1 :] if other.form == block.form][:1]
        scripts = [script.block for script in self.scripts]
        return not self._error_in(block.text) and any(
            is_older(block.lead, other.lead) and other.text != block.text
            for other in (*before, *after)
            if other not in scripts and _ANNOUNCES_OUTPUT.search(other.lead)
        )

    def _is_output(self, block: Block) -> bool:
        is_told = block.role is not Role.NEUTRAL or _ANNOUNCES_OUTPUT.search(block.lead)
        return bool(is_told or not block.lead or self._error_in(block.text))

    def _error_in(self, text: str) -> ReportedError | None:
        errors = (error for error in self._reading.errors if error.kind in text)
        return max(errors, key=lambda error: error.message in text, default=None)


def _shown(script: list[PlanStatement]) -> list[bool]:
    """Which statements print, perhaps through a function of the script's. Or else the last one."""
    printers = {
        n for s in script if s.kind == "definition" and _PRINTS.search(s.text) for n in s.binds
    }
    shown = [
        s.prints or (s.kind == "expression" and s.text.partition("(")[0] in printers)
        for s in script
    ]
    return shown if any(shown) else [*shown[:-1], script[-1].kind == "expression"]


def _is_reported(step: Step, named: set[str]) -> bool:
    is_named = any(name.lower() in named for name in step.statement.calls)
    return step.reported or is_named or bool(step.error or step.actual or step.expected)
