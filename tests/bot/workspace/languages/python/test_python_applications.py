"""What applications take for granted, as read from their files."""

import json

import pytest

from bot.config.options import RepositoryConfig
from bot.workspace.languages.python import django_settings, requirements
from bot.workspace.languages.python.folders import siblings
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.languages.python.runners import for_one_file
from bot.workspace.projects import ProjectRoot
from bot.workspace.services.needs import needs_of
from tests.support.repos import Repo, pyproject, tree_of

DEFAULT = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings.base')"
MODULES = {f"web/shop/settings/{name}.py": "" for name in ("base", "ci", "dev", "test")}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.mark.parametrize(
    ("files", "module"),
    [
        ({"web/manage.py": DEFAULT}, None),
        ({"web/manage.py": ""}, "shop.settings.test"),
        (
            {"web/manage.py": DEFAULT, "Makefile": "test --settings=shop.settings.ci"},
            "shop.settings.ci",
        ),
        ({"web/manage.py": DEFAULT, "Makefile": "run --settings shop.settings.dev"}, None),
    ],
)
def test_djangos_settings_for_tests(repo, files, module):
    assert django_settings.for_tests(tree_of(repo, MODULES | files), "web") == module


def test_a_pipfile_and_its_lockfile_give_the_packages(repo):
    pipfile = """
        [packages]
        flask = {version = ">=2", extras = ["async"]}
        own = {path = "."}
        [dev-packages]
        pytest = "*"
    """
    manifest = PythonManifest(tree_of(repo, {"Pipfile": pipfile}))
    assert requirements.for_application(manifest) == ["flask[async]>=2"]
    assert requirements.for_tests(manifest).arguments == ("pytest",)
    lock = {"default": {"flask": {"version": "==2.1", "markers": "os_name == 'posix'"}}}
    manifest = PythonManifest(tree_of(repo, {"Pipfile.lock": json.dumps(lock)}))
    assert requirements.for_application(manifest) == ["flask==2.1; os_name == 'posix'"]


def test_options_for_a_whole_suite_are_undone():
    settings = 'addopts = [\n  "--cov=app",\n  "-n", "auto",\n]'
    both = ["pytest-cov", "pytest-xdist"]
    assert for_one_file(("pytest",), settings, both) == ["--no-cov", "-n0"]
    assert for_one_file(("pytest",), settings, []) == []
    assert for_one_file(("pytest", "-o", "addopts="), settings, both) == []
    assert for_one_file(("pytest",), "addopts = -q\ncommands = pytest --cov", both) == []


def test_the_example_gives_the_settings_that_the_code_has_no_default_for(repo):
    code = 'float(os.getenv("RATE")), os.getenv("DEBUG", ""), os.getenv("NAME") or "x"'
    files = {"setup.py": "", "shop.py": code, ".env.example": "RATE=0.2\nDEBUG=1\nNAME=y\nOTHER=1"}
    needs = needs_of(tree_of(repo, files), ProjectRoot("", "python"), RepositoryConfig())
    assert needs.variables == {"RATE": "0.2"}


def test_a_dependency_that_the_repository_holds_is_taken_from_there(repo):
    names = {"": "core", "plugins/orm/": "orm", "vendor/six/": "six", "tests/idna/": "idna"}
    tree = tree_of(repo, {f"{folder}pyproject.toml": pyproject(n) for folder, n in names.items()})
    assert siblings(tree, "plugins/orm", ["core", "six", "idna"]) == ["./../.."]


def test_the_folders_that_ci_makes_are_made(repo):
    steps = "[{run: mkdir data logs/app}, {run: mkdir ~/bin}, {run: pytest}]"
    files = {"setup.py": "", ".github/workflows/ci.yml": f"jobs: {{test: {{steps: {steps}}}}}"}
    needs = needs_of(tree_of(repo, files), ProjectRoot("", "python"), RepositoryConfig())
    assert [command.text for command in needs.copies] == ["mkdir -p data logs/app"]
