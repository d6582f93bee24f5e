"""A repository in a compiled language that is installed once, for test runs and a whole triage."""

from contextlib import contextmanager
from pathlib import Path

from bot.config.settings import Settings
from bot.issue.snapshot import IssueSnapshot
from bot.triage.pipeline import triage
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support import basket
from tests.support.benches import install
from tests.support.scripted_model import ScriptedModel, call

_EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, folder=""):
    """The files of one of the shipped examples, moved into `folder`."""
    root = _EXAMPLES / name
    files = (path for path in root.rglob("*") if path.is_file() and "target" not in path.parts)
    return {str(folder / path.relative_to(root)): path.read_text() for path in files}


@contextmanager
def installed(repo, **toolchain):
    settings = Settings(data_dir=_data_dir(repo), runtime_downloads=False)
    with open_workspace(settings, Origin.local(repo.path)) as space:
        yield install(space, **toolchain)


def installs(repo):
    """How many there have been. A layer for another commit is none."""
    return sum(not each.suffix for each in (_data_dir(repo) / "environments").iterdir())


def run_new(bench, text, near=None, only=()):
    path = bench.place_test("new_case", near)
    return bench.run_tests(TestRequest(path, {path: text}, only))


def report_on(repo, body, path, test, errors, control, source, fix=None):
    """A model writes `test`, which fails with `errors`, and blames `source`.

    Where lines are not recorded, only a `fix` of that file shows that the test reaches it.
    """
    misbehaviours = [
        {"claim": f"`{name}` fails.", "quote": body[:20], "test": name, "error": kind}
        for name, kind in errors.items()
    ]
    work = [
        call("write_test", path=path, content=test),
        call("run_test", path=path),
        *([call("try_fix", edits=[{"path": source, **fix}], path=path)] if fix else []),
    ]
    findings = basket.submit(
        summary="The mean is wrong.",
        reproduction={"misbehaviours": misbehaviours, "control": control},
        locations=[{"path": source, "start_line": 1, "end_line": 2, "reason": "It divides."}],
        fix_run=2 if fix else None,
    )
    with ScriptedModel(work, findings) as model:
        settings = basket.settings_for(model, _data_dir(repo), runtime_downloads=False)
        issue = IssueSnapshot(title="The mean crashes, or is wrong", body=body)
        return triage(issue, Origin.local(repo.path), settings).report


def _data_dir(repo):
    return repo.path.parent / "data"
