"""What is read from a repository before anything is installed."""

import sys
from contextlib import ExitStack

import pytest

from bot.config.settings import Settings
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError, Wanted
from bot.workspace.languages.python import placement, requirements
from bot.workspace.languages.python.manifest import PythonManifest, poetry_specifier
from bot.workspace.origin import Origin
from bot.workspace.projects import ProjectRoot
from bot.workspace.workspace import open_workspace
from tests.support.benches import install
from tests.support.repos import Repo

ROOT = ProjectRoot("", "python")


@pytest.fixture
def space_of(tmp_path):
    with ExitStack() as stack:

        def make(files):
            repo = Repo(tmp_path / "repo")
            repo.commit(files)
            return stack.enter_context(
                open_workspace(
                    Settings(data_dir=tmp_path / "data", runtime_downloads=False),
                    Origin.local(repo.path),
                )
            )

        yield make


GROUPS = """
[dependency-groups]
base = ["six", {include-group = "test"}]
test = ["pytest>=8", {include-group = "base"}]
"""
POETRY = """
[tool.poetry.group.dev.dependencies]
pytest = "^7.1"
coverage = {version = "*", extras = ["toml"]}
local = {path = "../local"}
"""


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"pyproject.toml": GROUPS}, ("pytest>=8", "six")),
        ({"pyproject.toml": POETRY}, ("pytest<8,>=7.1", "coverage[toml]")),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["pytest"]'}, ("pytest",)),
        ({"pyproject.toml": '[project.optional-dependencies]\ntests = ["pytest"]'}, "tests"),
        ({"setup.cfg": "[options.extras_require]\ntesting = pytest"}, "testing"),
        ({"setup.py": "setup(extras_require={'dev': ['pytest']})"}, "dev"),
        ({"tox.ini": "[testenv]\ndeps =\n  pytest\n  py27: mock"}, ("pytest",)),
        (
            {"requirements-dev.txt": "ruff==1 # no pytest", "pyproject.toml": GROUPS},
            ("pytest>=8", "six"),
        ),
        (
            {"requirements-dev.txt": "pytest==8.0", "tests/requirements.txt": "pytest"},
            ("-r", "requirements-dev.txt"),
        ),
        (
            {
                "requirements/dev.txt": "-r a.txt",
                "requirements/a.txt": "pytest",
                "test-requirements.txt": "x",
            },
            ("-r", "requirements/dev.txt"),
        ),
    ],
)
def test_one_list_of_test_requirements_is_chosen(space_of, files, wanted):
    found = requirements.for_tests(PythonManifest(space_of(files).base))
    assert (found.extra or found.arguments) == wanted


@pytest.mark.parametrize(
    ("constraint", "standard"),
    [
        ("^3.8", ">=3.8,<4"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.2", "==1.2"),
        (">= 2", ">=2"),
        ("^1 || ^2", ""),
    ],
)
def test_poetry_constraints_are_translated(constraint, standard):
    assert poetry_specifier(constraint) == standard


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project]\nrequires-python = "<3.6"'},
        {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^2.7"'},
        {"setup.cfg": "[options]\npython_requires = <3.6"},
        {"setup.py": "setup(python_requires='<3.6')"},
    ],
)
def test_a_python_that_is_missing_is_named(space_of, files):
    space = space_of(files)
    with pytest.raises(InstallError, match=r"needs Python `<3.*`, which is not on the worker"):
        install(space)


SETUP_PY = """
YAML = ["PyYAML>=5"]
EXTRAS = {"yaml": YAML, "fast:os_name=='posix'": YAML + ["ujson"], ":os_name=='nt'": ["colorama"]}
EXTRAS["all"] = everything(EXTRAS)
setup(extras_require=EXTRAS)
"""
NESTED = """
[project]
name = "my_shop"
optional-dependencies = {yaml = ["PyYAML>=5"], all = ["my-shop[yaml,all]", "ujson"], "-x" = []}
"""
POETRY_EXTRAS = """
[tool.poetry]
dependencies = {PyYAML = {version = "^6", optional = true}}
extras = {yaml = ["PyYAML"]}
"""
YAML = {"yaml": ("PyYAML",)}


@pytest.mark.parametrize(
    ("files", "features"),
    [
        ({"pyproject.toml": NESTED}, YAML | {"all": ("PyYAML", "ujson")}),
        ({"pyproject.toml": POETRY_EXTRAS}, YAML),
        ({"setup.cfg": "[options.extras_require]\nyaml =\n  PyYAML>=5 # Safe."}, YAML),
        ({"setup.py": SETUP_PY}, YAML | {"fast": ("PyYAML", "ujson"), "all": ()}),
        ({"setup.py": "setup(**{'extras_require': dict(yaml='PyYAML')})"}, YAML),
        ({"setup.py": "print 'old'"}, {}),
    ],
)
def test_extras_are_listed_with_nothing_installed(space_of, files, features):
    assert detect(space_of(files).base, ROOT).optional_features() == features


def test_a_reporter_only_chooses_among_the_declared_extras():
    declared = {"all": ("PyYAML", "ujson", "lxml"), "Yaml_Files": ("PyYAML",), "xml": ("lxml",)}
    assert Wanted(("pyyaml", "XML", "--index-url=x", "requests")).among(declared) == [
        "Yaml_Files",
        "xml",
    ]
    assert Wanted(("yaml-files",)).among(declared) == ["Yaml_Files"]


def test_invalid_toml_is_an_install_error(space_of):
    with pytest.raises(InstallError, match="not valid TOML") as raised:
        detect(space_of({"pyproject.toml": "[project"}).base, ROOT)
    assert "end of document" in raised.value.output


@pytest.mark.parametrize(
    "text",
    [
        "project = 3\ntool = []\ndependency-groups = 1",
        '[project]\nname = 1\nrequires-python = "new"\ndependencies = 2\noptional-dependencies = 3',
        "[dependency-groups]\ntest = [1, {}, []]\n[tool.poetry.dev-dependencies]\na = [1]",
    ],
)
def test_values_of_the_wrong_type_read_as_missing(space_of, text):
    manifest = PythonManifest(space_of({"pyproject.toml": text, "setup.cfg": "no section"}).base)
    assert manifest.required_python.contains(f"3.{sys.version_info.minor}")
    assert (manifest.name, requirements.for_application(manifest)) == ("", [])


@pytest.mark.parametrize(
    ("paths", "near", "folder"),
    [
        (["shop/test_utils.py"], None, "tests"),
        (["shop/admin/tests.py"], "shop/admin/views.py", "tests"),
        (["shop/admin/tests.py", "manage.py"], "shop/admin/views.py", "shop/admin"),
        (["shop/cart.py", "shop/cart_test.py"], None, "shop"),
        (["test_shop.py"], None, "."),
        (["tests/data/test_a.py", "tests/unit/test_a.py"], None, "tests/unit"),
        (["shop/a/tests/test_x.py", "shop/b/tests/test_y.py"], "shop/b/x.py", "shop/b/tests"),
        (["tests/test_a.py", "tests/db/test_b.py"], "src/shop/db/query.py", "tests/db"),
        (["tests/test_a.py", "tests/db/test_cart.py"], "src/shop/cart.py", "tests"),
    ],
)
def test_the_best_folder_for_a_test(space_of, paths, near, folder):
    assert placement.folders(space_of(dict.fromkeys(paths, "")).base, near)[0] == folder
