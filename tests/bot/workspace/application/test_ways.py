import json
import subprocess

import pytest

from bot.config.options import ConfigError, RepositoryConfig
from bot.workspace.application.suite import own_suite
from bot.workspace.application.ways import configured, ways_to_start, with_packages
from bot.workspace.projects import find_projects
from tests.support.repos import Repo, tree_of


def package(scripts, **more):
    return {"package.json": json.dumps({"scripts": scripts, **more}), "src/main.js": "1"}


PYTHON = {"requirements.txt": "", "shop/views.py": ""}
MIGRATE, SERVE = "python manage.py migrate --noinput", "python manage.py runserver --noreload"
LINES = {
    "a site": (
        package({"dev": "vite", "build": "vite build"}, devDependencies={"vite": "7"})
        | {"index.html": ""},
        ["npm run dev"],
    ),
    "a server that may need a build": (
        package({"start": "node dist", "build": "tsc"}, dependencies={"express": "5"}),
        ["npm run start", "npm run build && npm run start"],
    ),
    "a library that tests itself against a server": (
        package({"dev": "tsup --watch"}, devDependencies={"express": "5", "vite": "7"}),
        [],
    ),
    "Django": (
        PYTHON | {"manage.py": "import django"},
        [f"{MIGRATE} && {SERVE} --insecure 8000"],
    ),
    "Django with its collected static files": (
        PYTHON | {"manage.py": "import django", "static/staticfiles.json": "{}"},
        [f"{MIGRATE} && {SERVE} --nostatic 8000"],
    ),
    "Django with a manifest of static files": (
        PYTHON | {"manage.py": "import django", "site.py": "'a.ManifestStaticFilesStorage'"},
        [
            f"{MIGRATE} && {SERVE} --insecure 8000",
            f"{MIGRATE} && python manage.py collectstatic --noinput && {SERVE} --nostatic 8000",
        ],
    ),
    "FastAPI": (
        PYTHON | {"shop/main.py": "from fastapi import FastAPI\napi = FastAPI()\n"},
        ["python -m uvicorn shop.main:api"],
    ),
    "a Flask factory": (
        PYTHON | {"shop/__init__.py": "import flask\ndef create_app():\n    pass\n"},
        ["env FLASK_APP=shop:create_app python -m flask run"],
    ),
    "a library with an example": (
        PYTHON | {"examples/app.py": "from flask import Flask\napp = Flask('a')\n"},
        [],
    ),
    "compose": (
        PYTHON
        | {
            "compose.yaml": "services: {web: {build: .}}",
            "Dockerfile": 'FROM python\nCMD ["gunicorn", "shop:wsgi"]\n',
        },
        ["(export PORT=8000 && gunicorn shop:wsgi)"],
    ),
}


@pytest.mark.parametrize(("files", "lines"), LINES.values(), ids=LINES)
def test_the_ways_to_start_come_from_the_projects_files(tmp_path, files, lines):
    tree = tree_of(Repo(tmp_path / "repo"), files)
    root = find_projects(tree, RepositoryConfig())[0]

    assert [way.line for way in ways_to_start(tree, root)] == lines


def test_the_options_give_the_programs_in_the_order_of_their_start():
    options = RepositoryConfig.parse(
        "app:\n  start: vite\n  path: web/\n  url: localhost:5173\n"
        "  backends: [{start: ./serve, seed: ./fill}]\n"
        "  sign_in: {path: /login, fill: {Password: 0123}}\n"
    )

    backend, front = configured(options.app)

    assert (backend.line, front.line) == ("./fill && ./serve", "(cd web && vite)")
    assert front.url == "http://localhost:5173"
    assert options.app.sign_in.fill == {"Password": "0123"}


def test_an_address_on_another_machine_is_a_mistake():
    with pytest.raises(ConfigError, match="http://localhost:3000"):
        RepositoryConfig.parse("app: {start: vite, url: 'https://example.com'}")


@pytest.mark.parametrize(("path", "may_be_missing"), [("", True), ("/", True), ("/health", False)])
def test_an_address_with_no_path_need_not_be_that_of_a_page(path, may_be_missing):
    options = RepositoryConfig.parse(f"app: {{start: ./api, url: 'localhost:8000{path}'}}")

    assert configured(options.app)[0].is_found == may_be_missing


def test_a_new_test_goes_beside_a_test_and_not_beside_a_helper(tmp_path):
    imports = 'import { test } from "@playwright/test";\n'
    files = package({}, devDependencies={"@playwright/test": "1"}) | {
        "playwright.config.ts": f"{imports}/^1/.test(process.env.CI);",
        "e2e/sign-in.ts": f"{imports}test('signs in', () => {{}});",
        "e2e/specs/home.spec.ts": f"{imports}test('opens', () => {{}});",
    }
    tree = tree_of(Repo(tmp_path / "repo"), files)

    suite = own_suite(tree, find_projects(tree, RepositoryConfig()))

    assert suite.place(tree, "new") == "e2e/specs/new.spec.ts"


def test_the_published_line_does_what_the_sandbox_does(tmp_path):
    tree = tree_of(Repo(tmp_path / "repo"), {"web/package.json": "{}", "web/data/rows": ""})
    program = tmp_path / "repo/web/node_modules/.bin/serve-shop"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\ncat data/rows\n")
    program.chmod(0o755)
    options = RepositoryConfig.parse(
        "app: {path: web, start: serve-shop, seed: ['cd data && echo tea > rows', 'true # Soon']}"
    )

    line = with_packages(tree, configured(options.app)[0]).line

    assert subprocess.check_output(["sh", "-c", line], cwd=tmp_path / "repo") == b"tea\n"
