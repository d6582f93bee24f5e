"""Writes the test for a call to one of the project's own programs."""

from bot.investigators.builtin import wording
from bot.investigators.builtin.commands import Command, CommandFinding
from bot.investigators.builtin.language import STEP_SECONDS, Written
from bot.investigators.builtin.plan import Differs, Hangs, Raises
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import render
from bot.investigators.builtin.python.layout import Helper, TestFile, mapping
from bot.investigators.builtin.python.writer import STILL_WRONG, TOO_SLOW
from bot.verify.candidate import Symptom
from bot.workspace.bench import Bench

_RUN = Helper(
    f'''\
def run(argv, files=(), stdin="", seconds=60):
    """Run a program in a new folder that holds `files`, and read those back afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {{name: pathlib.Path(folder, name) for name in files}}
        for name, path in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[name], encoding="utf-8")
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(argv, cwd=folder, encoding="utf-8", **pipes) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=seconds)
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=5)
                process.kill()
                raise AssertionError(f"{TOO_SLOW} {{seconds}} seconds") from None
        after = {{name: path.read_text("utf-8") for name, path in paths.items() if path.exists()}}
    print(stdout, stderr)
    code = process.returncode
    return types.SimpleNamespace(code=code, stdout=stdout, stderr=stderr, files=after)''',
    ("contextlib", "pathlib", "signal", "subprocess", "tempfile", "types"),
)
_NO_OTHER_CRASH = 'assert "Traceback (most recent call last)" not in result.stderr, "another crash"'


def write_command_test(finding: CommandFinding, control: Command | None, bench: Bench) -> Written:
    file, strict = TestFile(bench.project), TestFile(bench.project)
    command = finding.command
    verb = [word for word in command.arguments[:1] if word.isalpha()]
    subject = wording.snake(" ".join([command.program, *verb]))
    match finding.goal:
        case Raises(kind, text):
            stem, message = f"does_not_raise_{wording.snake(kind)}", f"{kind}: {text}".rstrip(": ")
            signs = ["Traceback (most recent call last)", kind, *filter(None, [text])]
            lines = [
                _call(command),
                "output = result.stdout + result.stderr",
                _assign("signs", n.Collection("[]", tuple(map(n.Constant, signs)))),
                f"assert not all(sign in output for sign in signs), {render.literal(message)}",
            ]
        case Hangs():
            stem, message = "finishes", TOO_SLOW
            lines = [_call(command, n.Labelled("seconds=", n.Constant(STEP_SECONDS)))]
        case Differs() if finding.partial:
            stem, message = "has_no_false_positive", STILL_WRONG
            complaints = tuple(map(n.Constant, finding.wrong.split("\n")))
            lines = [
                _assign("complaints", n.Collection("[]", complaints)),
                _call(command),
                "still_made = [complaint in result.stdout for complaint in complaints]",
                f"assert not all(still_made), {render.literal(message)}",
            ]
        case Differs():
            stem, message = "does_not_give_the_wrong_output", STILL_WRONG
            place = f"files.get({render.literal(finding.file)})" if finding.file else "stdout"
            lines = [
                _assign("wrong_output", n.Constant(finding.wrong)),
                _call(command),
                f"assert result.{place} != wrong_output, {render.literal(message)}",
            ]
    test = file.add(f"{subject}_{stem}", "\n".join(lines))
    strict.add(f"{subject}_{stem}", "\n".join([*lines, _NO_OTHER_CRASH]))
    for each in (file, strict):
        each.use(_RUN)
        if control:
            body = f"{_call(control)}\nassert result.code == 0"
            name = each.add(f"{subject}_works_otherwise", body)
        else:
            name = each.add_import_control()
    path = bench.place_test(f"{subject}_{stem}")
    tests = ((test, Symptom("AssertionError", message)),)
    return Written(path, {path: file.text()}, tests, name, {path: strict.text()})


def _call(command: Command, *extra: n.Expr) -> str:
    argv = tuple(map(n.Constant, (command.program, *command.arguments)))
    arguments: list[n.Expr] = [n.Collection("[]", argv)]
    if command.files:
        arguments.append(n.Labelled("files=", mapping(command.files)))
    if command.stdin is not None:
        arguments.append(n.Labelled("stdin=", n.Constant(command.stdin)))
    return _assign("result", n.Call(n.Name("run"), (*arguments, *extra)))


def _assign(name: str, value: n.Expr) -> str:
    return render.statement(n.Assign((n.Name(name),), value))
