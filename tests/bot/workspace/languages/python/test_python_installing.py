"""Real installs from the registry, one for each way that a project may be built."""

import os
import subprocess
import sys

import pytest

from bot.config.settings import Settings
from bot.workspace.languages.protocol import InstallError, TestRequest, Wanted
from bot.workspace.languages.python.interpreters import installed
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support.benches import install
from tests.support.repos import Repo, pyproject

pytestmark = pytest.mark.slow

PATH = "tests/test_new.py"
PACKAGE = {"src/shop/__init__.py": "def total():\n    return 1\n"}
SETUPTOOLS = '[build-system]\nrequires = ["setuptools", "setuptools-scm"]\n'
EXTENSION = """
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
# A back end from before editable installs, which also fails under uv.
BACKEND = """
import os
from flit_core import buildapi
def build_wheel(*arguments, **options):
    assert "UV" not in os.environ, "too old for uv"
    return buildapi.build_wheel(*arguments, **options)
"""


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def opened(repo, tmp_path):
    return lambda: open_workspace(Settings(data_dir=tmp_path / "data"), Origin.local(repo.path))


def run_body(bench, body, files=None):
    test = f"import shop\ndef test_new():\n    {body}\n"
    return bench.run_tests(TestRequest(PATH, {PATH: test, **(files or {})}))


def test_setup_py_with_a_c_extension_a_lib_layout_and_a_version_from_a_tag(repo, opened):
    script = """
        from setuptools import Extension, setup
        setup(
            name="shop", use_scm_version=True, package_dir={"": "lib"}, py_modules=["single"],
            packages=["shop", "space.part"], ext_modules=[Extension("shop._fast", ["fast.c"])],
            extras_require={"test": ["pytest", "six==1.15.0"]},
        )
    """
    sources = dict.fromkeys(["lib/shop/__init__.py", "lib/single.py", "lib/space/part/a.py"], "")
    files = {"setup.py": script, "pyproject.toml": SETUPTOOLS, "fast.c": EXTENSION, **sources}
    repo.commit(files | {"scripts/release.py": ""}, tag="v2.5.0")
    with opened() as space:
        bench = install(space)
        body = "import shop._fast, importlib.metadata as m; assert m.version('shop') == '2.5.0'"
        assert run_body(bench, body).tally == "1 passed"
    assert bench.project.modules == ("shop", "single", "space")
    assert bench.project.dependencies["six"] == "1.15.0"


def test_pip_installs_a_copy_where_uv_fails_and_lines_and_fixes_still_map(make_bench):
    manifest = pyproject("shop").replace('"flit_core.buildapi"', '"old"\nbackend-path = ["."]')
    bench = make_bench({"pyproject.toml": manifest, "old.py": BACKEND, **PACKAGE})
    assert "pip install ." in bench.project.setup
    assert "Successfully installed shop-1.0" in "".join(bench.checkout.log)
    assert bench.project.modules == ("shop",)

    case = run_body(bench, "assert shop.total() == 20").case("test_new")
    assert (case.outcome, case.lines) == ("failed", {"src/shop/__init__.py": {2}})
    fix = {"src/shop/__init__.py": "def total():\n    return 20\n"}
    assert run_body(bench, "assert shop.total() == 20", fix).tally == "1 passed"
    assert "src/shop/__init__.py" in bench.checkout.install_reads


EXTRAS = '[project.optional-dependencies]\ntext = ["idna"]\nbroken = ["six<0"]\n'
WANTED = Wanted(("IDNA", "six2"))
WITHOUT_PYTEST = {"test": "true", "junit": "out.xml"}


def test_the_reporters_extras_are_installed(repo, opened):
    repo.commit({"pyproject.toml": pyproject("shop", EXTRAS), **PACKAGE})
    with opened() as space:
        first = install(space, wanted=WANTED)
        configured = install(
            space, wanted=WANTED, install="uv pip install -e .", **WITHOUT_PYTEST
        ).project
    for project, target in ((first.project, "-e '.[text]'"), (configured, "idna")):
        assert project.extras == ("text",)
        assert f"pip install {target}" in project.setup
        assert "idna" in project.dependencies


def test_what_the_reporter_had_gives_way_if_it_would_not_install(repo, opened):
    """Without a second Python on this machine, the runtime is never tried."""
    usual = f"3.{sys.version_info.minor}"
    other = next(
        (
            f"3.{e.version.minor}"
            for e in installed()
            if 8 <= e.version.minor != sys.version_info.minor
        ),
        usual,
    )
    repo.commit({"pyproject.toml": pyproject("shop", EXTRAS), **PACKAGE})
    config = dict(install=f"python -V | grep ' {usual}'", **WITHOUT_PYTEST)
    with opened() as space:
        project = install(space, **config, wanted=Wanted(("broken",), other)).project
    assert project.runtime.startswith(f"Python {usual}.")
    assert (project.extras, project.notes) == ((), ("The `broken` extra would not install.",))


@pytest.mark.parametrize(
    ("files", "is_used"),
    [
        ({}, True),
        ({".python-version": "3.{usual}"}, False),
        ({"setup.cfg": "[options]\npython_requires = ==3.{usual}.*"}, False),
    ],
)
def test_the_reporters_python_is_used_unless_the_project_says_otherwise(
    repo, opened, files, is_used
):
    usual = sys.version_info.minor
    other = next((each for each in installed() if 8 <= each.version.minor != usual), None)
    if not other:
        pytest.skip("This machine has only one Python.")
    repo.commit({"requirements.txt": ""} | {k: v.format(usual=usual) for k, v in files.items()})
    config = dict(install="true", **WITHOUT_PYTEST)
    with opened() as space:
        bench = install(space, **config, wanted=Wanted(runtime=f"3.{other.version.minor}.99"))
        answer = bench.run(["python", "-V"]).output.strip()
    assert answer == bench.project.runtime
    assert answer.startswith(f"Python 3.{other.version.minor if is_used else usual}.")


def test_an_old_setup_py_may_import_what_the_requirements_bring(make_bench):
    script = "import six, setuptools\nsetuptools.setup(name='shop', py_modules=['shop'])\n"
    bench = make_bench({"setup.py": script, "shop.py": "", "requirements-dev.txt": "six\npytest\n"})
    assert bench.project.modules == ("shop",)
    assert run_body(bench, "pass").tally == "1 passed"


def test_notes_say_what_is_missing_and_the_setup_lines_work_with_no_tool_on_path(
    repo, opened, monkeypatch, tmp_path
):
    files = {".python-version": "3.99\n", "requirements-dev.txt": "six<0\n", **PACKAGE}
    repo.commit({"pyproject.toml": pyproject("shop"), **files})
    monkeypatch.setenv("PATH", os.defpath)
    with opened() as space:
        bench = install(space)
        command = run_body(bench, "pass").command
    python, requirements = bench.project.notes
    assert python.startswith("`.python-version` asks for Python 3.99, but")
    assert requirements.startswith("The packages in `requirements-dev.txt` would not install")

    repo.commit({PATH: "import shop\ndef test_new():\n    assert shop.total() == 1\n"})
    folders = [f"{each.prefix}/bin" for each in installed()]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.defpath]))
    monkeypatch.setenv("PIP_COMPILE", "false")
    script = "\n".join([*bench.project.setup, " ".join(command)])
    pasted = subprocess.run(["sh", "-ec", script], cwd=repo.path, capture_output=True, text=True)
    assert "1 passed" in pasted.stdout, pasted.stderr


def test_configured_steps_replace_the_detected_ones(make_bench):
    options = """
        toolchain:
          install: |
            pip install --no-compile six==1.13.0
            uv pip install pytest
          build: python -c "import six; print(f'v = {six.__version__!r}')" > shop.py
    """
    bench = make_bench({"setup.py": "raise SystemExit(1)", ".github/verdict.yml": options})
    assert run_body(bench, "assert shop.v == '1.13.0'").tally == "1 passed"
    assert bench.project.setup[1:3] == (
        "pip install --no-compile six==1.13.0",
        "uv pip install pytest",
    )


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        ("seq 100; echo the cause; false", "`toolchain.install`"),
        ("echo '#include <the cause.h>' | gcc -E -", "system library"),
    ],
)
def test_a_broken_install_gives_the_end_of_the_log_and_the_remedy(repo, opened, script, remedy):
    repo.commit({"requirements.txt": ""})
    with opened() as space, pytest.raises(InstallError) as raised:
        install(space, install=script)
    assert "the cause" in raised.value.output
    assert len(raised.value.output.splitlines()) <= 40
    assert remedy in raised.value.remedy


@pytest.mark.parametrize(
    ("tool", "lock", "setup"),
    [
        ("uv", "uv lock", "uv sync --frozen --group test --extra text"),
        (
            "poetry",
            "uv tool run --python $BASE poetry lock",
            "poetry install --with test --extras text",
        ),
        (
            "pdm",
            "uv tool run --python $BASE --from 'pdm[locked]' pdm lock -G:all --update-reuse",
            "pdm sync --group test --group text",
        ),
    ],
    ids=["uv", "poetry", "pdm"],
)
def test_a_lockfile_is_followed(repo, opened, tool, lock, setup):
    manifest = pyproject(
        "shop",
        'requires-python = ">=3.11"\ndependencies = ["six==1.14.0"]\n'
        'optional-dependencies = {text = ["idna"]}\n[dependency-groups]\ntest = ["pytest"]',
    )
    repo.commit({"pyproject.toml": manifest, **PACKAGE})
    # The second lock keeps the old version, though any would do.
    script = f"BASE=$(realpath $(which python)); {lock}; sed -i s/==1.14.0// pyproject.toml; {lock}"
    with opened() as space:
        locking = dict(install=script, **WITHOUT_PYTEST)
        checkout = install(space, **locking).checkout
        repo.commit(
            {name: checkout.read(f"repo/{name}") for name in ("pyproject.toml", f"{tool}.lock")}
        )
    with opened() as space:
        bench = install(space, wanted=Wanted(("text",)))
        assert run_body(bench, "import idna; assert shop.total() == 1").tally == "1 passed"
    assert bench.project.is_locked
    assert (bench.project.lockfile, bench.project.setup[1:]) == (f"{tool}.lock", (setup,))
    assert bench.project.dependencies["six"] == "1.14.0"
