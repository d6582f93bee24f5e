"""What is read from a project's files. Nothing is installed or run."""

import textwrap

import pytest

from bot.config.options import RepositoryConfig
from bot.workspace.projects import find_projects
from bot.workspace.services.instructions import docker_lines, exports, typed
from bot.workspace.services.needs import needs_of
from bot.workspace.tree import Tree
from tests.support.repos import Repo, pyproject

CI = ".github/workflows/ci.yml"
PROJECT = {
    "pyproject.toml": pyproject("shop", 'dependencies = ["psycopg", "redis"]'),
    "src/shop/__init__.py": "import os\nURL, MODE = os.getenv('SHOP_DB'), os.getenv('SHOP_MODE')\n",
    "tests/test_shop.py": "",
}
POSTGRES = "services: {db: {image: 'postgres:16'}}"


def workflow(*jobs):
    bodies = (textwrap.indent(textwrap.dedent(job).strip(), "    ") for job in jobs)
    return "jobs:\n" + "".join(f"  job{n}:\n{body}\n" for n, body in enumerate(bodies))


@pytest.fixture
def read(tmp_path):
    def read(files, options="", folder="", project=PROJECT):
        repo = Repo(tmp_path / str(len(list(tmp_path.iterdir()))))
        tree, config = (
            Tree(repo.path, repo.commit(project | files)),
            RepositoryConfig.parse(options),
        )
        root = next(each for each in find_projects(tree, config) if each.folder == folder)
        return needs_of(tree, root, config)

    return read


def accounts(needs):
    return [(s.kind, s.version, s.port, s.user, s.password, s.database) for s in needs.servers]


def test_a_job_gives_its_servers_variables_and_migrations(read):
    job = """
        strategy: {matrix: {pg: ['14', '17'], speed: [fast, slow]}}
        env: {SPEED: '${{ matrix.speed }}', PATH: /opt, LD_PRELOAD: x.so, PIP_INDEX_URL: y, TZ: CET}
        services:
          db:
            image: postgres:${{ matrix.pg }}-alpine
            env: {POSTGRES_USER: shop, POSTGRES_PASSWORD: '0123'}
            ports: ['5544:5432']
          search: {image: 'opensearch:2'}
        steps:
          - run: |
              pip install -e .[test]  # It's quick.
              cp .env.example .env
              echo "FILES=$PWD/files" >> $GITHUB_ENV
              psql -c 'CREATE DATABASE test_two; -- spare'
              python manage.py makemigrations --check
              poetry run python manage.py migrate
          - run: KEY=1 pytest
            env:
              SHOP_DB: postgres://shop@db:${{ job.services.db.ports[5432] }}/shop
              SHOP_MODE: ${{ secrets.MODE }}
          - run: python manage.py migrate shop zero
    """
    needs = read({CI: workflow(job), ".env.example": ""})
    assert accounts(needs) == [("postgres", (14,), 5544, "shop", "0123", "shop")]
    url = "postgres://shop@127.0.0.1:5544/shop"
    assert needs.variables == {"FILES": "/work/repo/files", "SHOP_DB": url, "KEY": "1"}
    assert [each.text for each in (*needs.copies, *needs.migrations)] == [
        "cp .env.example .env",
        "psql -c 'CREATE DATABASE test_two; -- spare'",
        "python manage.py migrate",
    ]
    assert (needs.unsupported, needs.withheld) == (("opensearch:2",), ("SHOP_MODE",))
    assert exports(needs.variables)[0] == 'export FILES="$(git rev-parse --show-toplevel)"/files'
    assert next(docker_lines(needs.servers[0])) == (
        "docker run -d --rm --name postgres-5544 -p 127.0.0.1:5544:5432 -e POSTGRES_USER=shop "
        "-e POSTGRES_PASSWORD=0123 -e POSTGRES_DB=shop postgres:14-alpine"
    )


PLAIN = "steps: [{run: pytest}]"
MATRIX = f"strategy: {{matrix: {{db: [postgres, sqlite]}}}}\n{POSTGRES}\n{PLAIN}"
INTEGRATION = f"{POSTGRES}\nsteps: [{{run: pytest tests/db}}]"


@pytest.mark.parametrize(
    ("jobs", "kinds"),
    [
        ([PLAIN], []),
        ([PLAIN, f"{POSTGRES}\n{PLAIN}"], []),
        ([PLAIN, PLAIN, INTEGRATION], []),
        ([MATRIX], []),
        ([PLAIN, f"{POSTGRES}\nsteps: [{{run: npm test}}]"], []),
        ([PLAIN, INTEGRATION, "steps: [{run: ruff check src tests}]"], ["postgres"]),
        (["steps: [{run: docker run -d -p 6379:6379 valkey/valkey:8}, {run: pytest}]"], ["redis"]),
        (["steps: [{uses: some/setup-mariadb@v1}, {run: pytest}]"], ["mysql"]),
        (["steps: [{run: sudo systemctl start mysql.service}, {run: pytest}]"], ["mysql"]),
        (["steps: [{run: make test}]"], ["redis"]),
    ],
)
def test_a_server_is_started_only_where_ci_shows_that_the_tests_need_it(read, jobs, kinds):
    files = {
        "compose.yml": "services: {cache: {image: redis}, db: {image: postgres}}",
        "Makefile": "test: up\n\tpytest\nup:\n\t@docker compose up -d cache\n",
    }
    assert [each.kind for each in read({CI: workflow(*jobs), **files}).servers] == kinds


def test_with_no_server_a_variable_must_be_in_every_job_and_be_read_by_the_code(read):
    jobs = [f"env: {{SHOP_MODE: test, SHOP_DB: '{n}', UNREAD: x}}\n{PLAIN}" for n in (1, 2)]
    needs = read({CI: workflow(*jobs), ".env.example": "SHOP_DB=example"})
    assert (needs.variables, needs.copies) == ({"SHOP_DB": "example", "SHOP_MODE": "test"}, ())


def test_the_script_that_starts_the_tests_can_add_variables(read):
    scripts = {
        "ci/test.sh": 'sh ci/run-tests.sh "$@"',
        "ci/run-tests.sh": "SHOP_MODE=dev pytest $1",
    }
    needs = read({CI: workflow("steps: [{run: uv run bash ci/test.sh}]"), **scripts})
    assert needs.variables == {"SHOP_MODE": "dev"}


def test_compose_is_read_with_its_overrides_and_never_the_workers_variables(read, monkeypatch):
    monkeypatch.setenv("ACCOUNT", "the worker's")
    compose = """
        x-account: &account
          MYSQL_USER: ${ACCOUNT:-shop}
        services:
          db:
            image: mariadb:${TAG}
            command: --sql-mode=ANSI --datadir=/elsewhere
            volumes: [./seeds:/docker-entrypoint-initdb.d:ro]
            environment: {<<: *account, MYSQL_PASSWORD: '${WORD}$$', MYSQL_DATABASE: old}
          demo: {image: redis}
          web: {build: ., depends_on: [db], environment: [DB_HOST=db, SHOP_DB=mysql://db/new]}
    """
    steps = (
        "[{run: docker compose run web alembic upgrade head}, {run: docker compose run web tox}]"
    )
    needs = read(
        {
            CI: workflow(f"steps: {steps}"),
            "compose.yml": compose,
            "compose.override.yml": (
                "services: {db: {ports: ['3307:3306'], environment: [MYSQL_DATABASE=new]}}"
            ),
            ".env": "TAG=11\nexport WORD='a b'\nQUEUE_HOST=db",
            "seeds/1.sql": "",
        }
    )
    assert accounts(needs) == [("mysql", (11,), 3307, "shop", "a b$", "new")]
    assert needs.servers[0].options == ("--sql-mode=ANSI",)
    assert needs.variables == {
        **dict.fromkeys(["DB_HOST", "QUEUE_HOST"], "127.0.0.1"),
        **dict.fromkeys(["DB_PORT", "QUEUE_PORT"], "3307"),
        "SHOP_DB": "mysql://127.0.0.1:3307/new",
    }
    texts = [each.text for each in needs.migrations]
    assert texts == ["mysql -u root new < seeds/1.sql", "alembic upgrade head"]


def test_with_no_ci_a_server_needs_a_driver_and_a_setting_that_points_at_it(read):
    files = {
        "compose.yml": "services: {db: {image: 'postgres:17'}, cache: {image: redis}}",
        ".env.example": "SHOP_DB=postgresql://me:pw@db/shop\nDEMO_CACHE=redis://cache",
        "examples/demo.py": "DEMO_CACHE",
        "alembic.ini": "",
    }
    needs = read(files)
    assert accounts(needs) == [("postgres", (17,), 5432, "me", "pw", "shop")]
    assert needs.variables["SHOP_DB"] == "postgresql://me:pw@127.0.0.1:5432/shop"
    assert [each.text for each in needs.migrations] == ["alembic upgrade head"]
    library = read(files | {"pyproject.toml": pyproject("shop")})
    assert (library.servers, library.variables, library.migrations) == ((), {}, ())


def test_each_project_gets_what_its_own_job_and_its_own_options_give(read):
    projects = {f"{f}/{path}": text for f in ("api", "sdk") for path, text in PROJECT.items()}
    api = f"{POSTGRES}\nsteps: [{{run: cd api && alembic upgrade head && pytest}}]"
    files = {CI: workflow(api, "steps: [{run: pytest sdk}]")}
    migrations = read(files, "", "api", projects).migrations
    assert list(map(typed, migrations)) == ["(cd api && alembic upgrade head)"]
    assert not read(files, "", "sdk", projects).servers
    options = """
        env: {PIN: 0123, FLAG: on}
        projects:
          - {path: api, detect_services: false, env: {FLAG: null}}
          - {path: sdk, services: [redis, {image: 'mysql:8.4', password: 1.10}], migrate: ./fill}
    """
    api, sdk = (read(files, options, folder, projects) for folder in ("api", "sdk"))
    assert (api.servers, api.migrations, api.variables) == ((), (), {"PIN": "0123"})
    assert accounts(sdk) == [
        ("redis", (), 6379, "", "", ""),
        ("mysql", (8, 4), 3306, "root", "1.10", ""),
    ]
    assert (sdk.variables["FLAG"], typed(sdk.migrations[0])) == ("on", "(cd sdk && ./fill)")
