"""Writes the test for a plan, from its nodes alone."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.investigators.builtin import matching, wording
from bot.investigators.builtin.language import Written
from bot.investigators.builtin.plan import (
    STDOUT,
    Differs,
    Equals,
    Finding,
    Hangs,
    Holds,
    Raises,
    Trial,
)
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import render
from bot.investigators.builtin.python.convert import expression
from bot.investigators.builtin.python.layout import Helper, TestFile, mapping
from bot.investigators.builtin.python.policy import HELPER_MODULES
from bot.investigators.builtin.python.repairs import used_files
from bot.investigators.builtin.python.source import read_literal
from bot.investigators.builtin.python.vetting import PythonStep
from bot.verify.candidate import Symptom
from bot.workspace.bench import Bench

STILL_WRONG = "the result is still the reported one"
TOO_SLOW = "did not finish within"
_FAILS_ONLY_WITH = Helper(
    '''\
@contextlib.contextmanager
def fails_only_with(kind, text=""):
    """Fail on the reported error alone: a fix may rightly reject the input with another."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ == kind and text in str(error):
            raise
        raised_here = traceback.extract_tb(error.__traceback__)[-1].filename == __file__
        if raised_here or isinstance(error, (AttributeError, ImportError, NameError)):
            raise unittest.SkipTest(f"The test no longer fits the code: {error!r}") from error''',
    ("contextlib", "traceback", "unittest"),
)
_FINISHES_WITHIN = Helper(
    f"""\
@contextlib.contextmanager
def finishes_within(seconds):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(seconds)
    try:
        yield
    except KeyboardInterrupt:
        raise AssertionError(f"{TOO_SLOW} {{seconds}} seconds") from None
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)""",
    ("contextlib", "signal"),
)
_IN_TEMPORARY_FOLDER = Helper(
    """\
@contextlib.contextmanager
def in_temporary_folder(files):
    previous = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = pathlib.Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(previous)""",
    ("contextlib", "os", "pathlib", "tempfile"),
)
# The file's own names. A plan that has one of them keeps it inside its test.
_RESERVED = HELPER_MODULES | {
    *("fails_only_with", "finishes_within", "in_temporary_folder", "pformat"),
    *("isinstance", "repr", "str", "type"),
}


def write_test(
    findings: Sequence[Finding[n.Stmt]], control: Trial[n.Stmt] | None, bench: Bench
) -> Written:
    file = TestFile(bench.project)
    trials = [*(finding.trial for finding in findings), *([control] if control else [])]
    shared = _share(trials, file)
    tests = tuple(_add_check(finding, shared, file) for finding in findings)
    subject = wording.subject(findings[0])
    if control:
        body = render.block(_body(control.plan.steps, shared))
        name = file.add(f"{subject}_works_on_other_input", body, _folder(control, file))
    else:
        name = file.add_import_control()
    outcome = findings[0].outcome
    frames = matching.project_frames(outcome.failure) if outcome.failure else []
    near = frames[-1].path if frames else outcome.entry
    path = bench.place_test(
        wording.test_name(findings[0]), near if near in bench.tree.paths else None
    )
    strict = {path: file.text(without="fails_only_with")}
    return Written(path, {path: file.text()}, tests, name, strict)


def _share(trials: Sequence[Trial[n.Stmt]], file: TestFile) -> set[n.Stmt]:
    """Put imports, and definitions that need nothing else, at the top of the file."""
    steps = [step for trial in trials for step in trial.plan.steps]
    meanings = defaultdict(set)
    for step in steps:
        for name in step.statement.defines:
            meanings[name].add(step.statement.node)
    local = {name for name, nodes in meanings.items() if len(nodes) > 1}
    shared: set[n.Stmt] = set()
    targets = [trial.plan.steps[-1].statement.node for trial in trials]
    for step in steps:
        node, statement = step.statement.node, step.statement
        is_own = statement.defines & _RESERVED or node in targets
        if isinstance(node, n.Prelude):
            file.preludes.append(node.source)
        elif isinstance(node, n.Import) and _is_plain(node) and _all_plain(meanings[node.binds]):
            file.imports.append(node)
            local.discard(node.binds)
        elif node is None or node in shared:
            continue
        elif isinstance(node, n.Import) and not (is_own or node.binds in local):
            file.imports.append(node)
        elif (
            statement.kind == "definition" and not is_own and _stands_alone(step, meanings, shared)
        ):
            file.definitions.append(statement.text)
        else:
            continue
        shared.add(node)
    return shared


def _is_plain(node: n.Stmt | None) -> bool:
    return isinstance(node, n.Import) and not (node.name or node.alias)


def _all_plain(nodes: set[n.Stmt | None]) -> bool:
    """`import a` and `import a.b` give the name `a` the same meaning."""
    return all(map(_is_plain, nodes))


def _stands_alone(
    step: PythonStep, meanings: dict[str, set[n.Stmt | None]], shared: set[n.Stmt]
) -> bool:
    names = step.statement.uses | step.statement.defines
    return all(meanings.get(name, set()) <= {*shared, step.statement.node} for name in names)


def _body(steps: Sequence[PythonStep], shared: set[n.Stmt]) -> list[n.Stmt]:
    nodes = (step.statement.node for step in steps)
    return [node for node in nodes if node and node not in shared]


def _add_check(
    finding: Finding[n.Stmt], shared: set[n.Stmt], file: TestFile
) -> tuple[str, Symptom]:
    steps = finding.trial.plan.steps
    body, decorators = _body(steps, shared), _folder(finding.trial, file)
    symptom = Symptom("AssertionError")
    match finding.goal:
        case Raises(kind, text):
            symptom = Symptom(kind, text)
            decorators.append(_fails_only_with(symptom, file))
            if finding.target.view:
                setup, value = _viewed(finding.target, file)
                body[-1:] = [*setup, n.Evaluate(value)]
        case Hangs(seconds):
            symptom = Symptom("AssertionError", TOO_SLOW)
            file.use(_FINISHES_WITHIN)
            decorators += [_fails_only_with(symptom, file), f"finishes_within({seconds})"]
        case Equals():
            symptom = _symptom_of_value(finding)
            body[-1:] = _equality(finding)
        case Differs():
            symptom = Symptom("AssertionError", STILL_WRONG)
            decorators.append(_fails_only_with(symptom, file))
            body = list(_difference(steps, shared, file))
        case Holds():
            pass
    return file.add(wording.test_name(finding), render.block(body), decorators), symptom


def _fails_only_with(symptom: Symptom, file: TestFile) -> str:
    file.use(_FAILS_ONLY_WITH)
    arguments = tuple(n.Constant(text) for text in (symptom.kind, symptom.text) if text)
    return render.expression(n.Call(n.Name("fails_only_with"), arguments))


def _folder(trial: Trial[n.Stmt], file: TestFile) -> list[str]:
    files = used_files(trial.plan.files, trial.plan.steps)
    if not files and not any(outcome.writes for outcome in trial.outcomes):
        return []
    file.use(_IN_TEMPORARY_FOLDER)
    return [render.expression(n.Call(n.Name("in_temporary_folder"), (mapping(files),)))]


def _value(step: PythonStep) -> tuple[list[n.Stmt], n.Expr]:
    """The statements to run, and then an expression for the step's value."""
    match step.statement.node:
        case n.Evaluate(value):
            return [], value
        case n.Assign((target, *_)) as node:
            return [node], target
    raise ValueError("only expressions and assignments have values")


def _viewed(step: PythonStep, file: TestFile) -> tuple[list[n.Stmt], n.Expr]:
    """Like `_value`, for the value as text."""
    if step.view == STDOUT and step.statement.node:
        file.imports += [n.Import("contextlib"), n.Import("io")]
        capture = _own("contextlib.redirect_stdout(io.StringIO())")
        setup = n.With(capture, n.Name("printed"), (step.statement.node,))
        return [setup], _own(r'printed.getvalue().rstrip("\n")')
    if step.view == "pformat":
        file.imports.append(n.Import("pprint", "pformat"))
    statements, value = _value(step)
    function = step.view if step.view in ("repr", "pformat") else "str"
    return statements, n.Call(n.Name(function), (value,))


def _own(source: str) -> n.Expr:
    return expression(ast.parse(source, mode="eval").body)


def _unused(name: str, steps: Sequence[PythonStep]) -> n.Name:
    while any(name in step.statement.uses | step.statement.defines for step in steps):
        name += "_"
    return n.Name(name)


def _equality(finding: Finding[n.Stmt]) -> list[n.Stmt]:
    setup, value = _value(finding.target)
    if not isinstance(value, n.Name):
        result = _unused("result", finding.trial.plan.steps)
        setup, value = [*setup, n.Assign((result,), value)], result
    text = read_literal(finding.target.expected or "") or ""
    check = n.Operation((value, _own(text)), ("is" if text == "None" else "==",))
    return [*setup, n.Keyword("assert", check, n.Format(("got ", n.Field(value, "!r"))))]


def _symptom_of_value(finding: Finding[n.Stmt]) -> Symptom:
    """Where the report shows the wrong value, some other wrong value is not its bug."""
    actual = finding.target.actual
    if actual is None:
        return Symptom("AssertionError", "got ")
    seen = finding.outcome.views.get("repr") if finding.shows else read_literal(actual)
    return Symptom("AssertionError", f"got {seen or ''}"[:200])


def _difference(
    steps: Sequence[PythonStep], shared: set[n.Stmt], file: TestFile
) -> Iterator[n.Stmt]:
    checked = [step for step in steps if step.view]
    several = len(checked) > 1
    result, wrong = (_unused(name + "s" * several, steps) for name in ("result", "wrong_result"))
    texts = tuple(n.Constant(step.actual) for step in checked)
    yield n.Assign((wrong,), n.Collection("[]", texts) if several else texts[0])
    if several:
        yield n.Assign((result,), n.Collection("[]", ()))
    for step in steps:
        if not step.view:
            yield from _body([step], shared)
            continue
        setup, value = _viewed(step, file)
        yield from setup
        append = n.Evaluate(n.Call(n.Attribute(result, "append"), (value,)))
        yield append if several else n.Assign((result,), value)
    yield n.Keyword("assert", n.Operation((result, wrong), ("!=",)), n.Constant(STILL_WRONG))
