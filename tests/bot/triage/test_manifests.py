from types import SimpleNamespace

import pytest

from bot.triage.change.manifests import is_idle_edit
from bot.triage.change.screening import left_out, may_hold_the_fix
from bot.workspace.patching import Omission, Overlay

LOCKED = '[[package]]\nname = "a"\nversion = "%s"\n'


@pytest.mark.parametrize(
    ("path", "text", "is_idle"),
    [
        ("pyproject.toml", '[project]\nversion = "%s"', True),
        ("pyproject.toml", '[tool.ruff]\nrequired-version = "%s"', True),
        ("pyproject.toml", '[project]\ndependencies = ["a>=%s"]', False),
        ("pyproject.toml", '[project.scripts]\nversion = "a:v%s"', False),
        ("pyproject.toml", "[broken %s", False),
        ("setup.py", 'setup(\n    version="%s",\n)', True),
        ("setup.py", 'setup(install_requires=["a>=%s"])', False),
        ("setup.cfg", "[metadata]\nversion = %s", True),
        ("src/a/__init__.py", '__version__ = "%s"\n', True),
        ("package.json", '{"version": "%s"}', True),
        ("package.json", '{"dependencies": {"version": "%s"}}', False),
        ("package.json", '{"exports": "./%s.js"}', False),
        ("package-lock.json", '{"packages": {"": {"version": "%s"}}}', True),
        ("package-lock.json", '{"packages": {"node_modules/a": {"version": "%s"}}}', False),
        ("Cargo.toml", '[package]\nversion = "%s"', True),
        ("Cargo.toml", '[dependencies.a]\nversion = "%s"', False),
        ("Cargo.lock", LOCKED, True),
        ("Cargo.lock", f'{LOCKED}source = "registry"', False),
        ("uv.lock", f'{LOCKED}source = {{ editable = "." }}', True),
        ("uv.lock", f'{LOCKED}source = {{ registry = "a" }}', False),
        ("requirements-dev.txt", "a==%s", True),
        ("requirements.txt", "a==%s", False),
        ("go.mod", "require a v%s", False),
    ],
)
def test_which_edits_cannot_change_the_product(path, text, is_idle):
    assert is_idle_edit(path, text % "1.0", text % "1.1") is is_idle


@pytest.mark.parametrize(("kept", "doubted"), [("a.js", []), ("README.md", ["package.json"])])
def test_even_a_version_may_be_the_fix_if_there_is_nothing_else(kept, doubted):
    tree = SimpleNamespace(read={"package.json": '{"version": "1"}'}.get)
    overlay = Overlay({kept: "new"}, "", {"package.json": '{"version": "2"}'})
    assert may_hold_the_fix(tree, overlay, ["package.json"]) == doubted


@pytest.mark.parametrize(
    ("kept", "built_with", "counts"),
    [(["a.js"], [], False), (["a.js"], ["vite.config.js"], True), ([], [], True)],
)
def test_a_runners_file_may_be_the_fix(kept, built_with, counts):
    omitted = {"vite.config.js": Omission.RUNNER}
    bench = SimpleNamespace(tree={*omitted}, checkout=SimpleNamespace(build_reads=built_with))
    assert bool(left_out(bench, Overlay(dict.fromkeys(kept, "new"), ""), omitted)) is counts
