"""The few functions that a written test may need beside its steps."""

from dataclasses import dataclass

from bot.investigators.builtin.language import TOO_SLOW


@dataclass(frozen=True)
class PythonHelper:
    imports: str
    source: str


FINISHES_WITHIN = PythonHelper(
    "import contextlib, signal",
    f"""\
@contextlib.contextmanager
def finishes_within(seconds):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(seconds)
    try:
        yield
    except KeyboardInterrupt:
        raise TimeoutError(f"{TOO_SLOW.text} {{seconds}} seconds") from None
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)""",
)
IN_TEMPORARY_FOLDER = PythonHelper(
    "import contextlib, os, pathlib, tempfile",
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
)
WITH_ENVIRONMENT = PythonHelper(
    "import contextlib, os; from time import tzset; from unittest import mock",
    """\
@contextlib.contextmanager
def with_environment(**variables):
    try:
        with mock.patch.dict(os.environ, variables):
            tzset()
            yield
    finally:
        tzset()""",
)
RUN = PythonHelper(
    "import contextlib, pathlib, signal, subprocess, types",
    f'''\
def run(argv, stdin="", seconds=60):
    """Run a program, which must not crash, and read the files in its folder."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(argv, encoding="utf-8", **pipes) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=5)
            process.kill()
            raise TimeoutError(f"{TOO_SLOW.text} {{seconds}} seconds") from None
    _, crashed, trace = (stdout + stderr).rpartition("Traceback (most recent call last)")
    assert not crashed, f"the program crashed{{trace[-5000:]}}"
    paths = (path for path in pathlib.Path().rglob("*") if path.is_file())
    files = {{path.as_posix(): path.read_text("utf-8", "replace") for path in paths}}
    return types.SimpleNamespace(stdout=stdout, files=files)''',
)
