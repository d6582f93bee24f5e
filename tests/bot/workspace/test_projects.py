import pytest

from bot.config.options import ConfigError, RepositoryConfig
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.choosing import choose_project
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.languages.python.folders import start_folder
from bot.workspace.projects import find_projects
from tests.support.repos import Repo, pyproject, tree_of

MIXED = {
    "package.json": '{"name": "shop-ui", "workspaces": ["widgets"]}',
    "ui/basket.ts": "export function renderBasketBadge() {}",
    "ui/basket.test.ts": "",
    "ui/cart.test.ts": "",
    "widgets/package.json": "{}",
    "widgets/a.test.js": "",
    "services/api/pyproject.toml": pyproject("orders"),
    "services/api/orders/__init__.py": "def invoice_total():\n    return 1 / 0\n",
    "services/api/rates.txt": "5",
    "services/api/tests/test_orders.py": "",
    "services/api/tests/fixtures/broken/pyproject.toml": "[",
    "mailer/requirements.txt": "",
    "mailer/send.py": "def deliver_newsletter(): ...",
    "docs/requirements.txt": "",
    "docs/conf.py": "",
    "examples/demo/package.json": "{}",
    "examples/demo/index.test.js": "",
}
LIBRARY = {"setup.py": "", "lib/__init__.py": "", "tests/test_a.py": ""}


def found(tree, options=None):
    roots = find_projects(tree, RepositoryConfig.parse(options))
    return [f"{root.folder}:{root.language}" for root in roots]


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.mark.parametrize(
    ("files", "options", "projects"),
    [
        (MIXED, None, [":javascript", "services/api:python", "mailer:python"]),
        (LIBRARY | {"package.json": "{}"}, None, [":python"]),
        (
            LIBRARY | dict.fromkeys(["lib/x/setup.py", "lib/x/__init__.py", "lib/x/test_x.py"], ""),
            None,
            [":python"],
        ),
        (
            LIBRARY | {"plugin/pyproject.toml": "", "plugin/test_a.py": ""},
            None,
            [":python", "plugin:python"],
        ),
        ({"README": ""}, None, [":other"]),
        (MIXED, "projects: [./mailer/, {path: .}]", ["mailer:python", ":javascript"]),
        (MIXED | {"setup.py": ""}, "toolchain: {test: uv run pytest, junit: a.xml}", [":python"]),
    ],
)
def test_projects_are_found_with_the_main_one_first(repo, files, options, projects):
    assert found(tree_of(repo, files), options) == projects


@pytest.mark.parametrize("text", ["projects: [../other]", "projects: [a]\ntoolchain: {build: b}"])
def test_wrong_projects_are_refused(text):
    with pytest.raises(ConfigError, match="projects"):
        RepositoryConfig.parse(text)


def test_the_report_chooses_the_project(repo):
    tree = tree_of(repo, MIXED)
    projects = find_projects(tree, RepositoryConfig())
    frame = '  File "/srv/api/orders/__init__.py", line 2, in invoice_total'
    reports = {
        "It is broken.": "",
        f"Basket badge\n```\nTraceback:\n{frame}\nZeroDivisionError: no\n```": "services/api",
        "The basket badge fails.\n```\nfrom orders import it\n```": "services/api",
        "The basket badge fails, see mailer/send.py.": "mailer",
        "It does not deliver the newsletter.": "mailer",
    }
    for body, folder in reports.items():
        reading = read(IssueSnapshot(title="Broken", body=body))
        assert choose_project(tree, projects, reading).folder == folder, body


@pytest.mark.parametrize(
    ("step", "folder"),
    [
        ("{run: make}", "api"),
        ("{run: pytest api/tests}", ""),
        ("{run: pytest other}", "api"),
        ("{run: 'cd api/tests && python -m pytest'}", "api/tests"),
        ("{run: uv run bash tests-start.sh, working-directory: ./api/tests}", "api/tests"),
        ("{run: pip install pytest, working-directory: api/tests}", "api"),
    ],
)
def test_tests_start_where_ci_starts_them(repo, step, folder):
    files = {
        "api/pyproject.toml": "",
        ".github/workflows/a.yml": f"jobs: {{a: {{steps: [{step}]}}}}",
    }
    assert start_folder(tree_of(repo, files), "api", "api/tests/test_a.py") == folder


def test_only_the_project_that_holds_a_test_is_installed_and_runs_it(make_bench):
    bench = make_bench(MIXED | {".github/verdict.yml": "projects: [services/api, mailer]"})
    path = bench.place_test("new", "services/api/orders/__init__.py")
    test = "import orders\ndef test_new():\n    open('rates.txt')\n    orders.invoice_total()\n"
    mailer = bench.for_path("mailer/send.py")
    run = mailer.run_tests(TestRequest(path, {path: test}))
    assert path == "services/api/tests/test_new.py"
    assert " ".join(run.command) == "env -C services/api python -m pytest tests/test_new.py"
    assert run.cases[0].lines == {"services/api/orders/__init__.py": {2}}
    assert (bench.project.setup[0], bench.project.setup[-1]) == ("cd services/api", "cd ../..")
    assert bench.project.modules == bench.declared.modules == ("orders",)
    assert not mailer.installed
