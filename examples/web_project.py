"""The demo's web application: a reading list in Flask, with a SQLite database and one bug."""

from pathlib import Path

from tests.support.repos import Repo

_PYPROJECT = """\
[project]
name = "shelf"
version = "1.0.0"
description = "Keep track of the books that you read."
dependencies = ["flask>=3,<4"]

[build-system]
requires = ["flit_core>=3.9,<4"]
build-backend = "flit_core.buildapi"
"""

_APP = '''\
"""Keep track of the books that you read."""

from flask import Flask

from shelf import books, database


def create_app(**settings):
    app = Flask(__name__)
    app.config.update({"DATABASE": "shelf.db", **settings})
    app.teardown_appcontext(database.close)
    app.register_blueprint(books.routes)
    return app
'''

_DATABASE = """\
import sqlite3

from flask import current_app, g

SCHEMA = "CREATE TABLE IF NOT EXISTS books (id INTEGER PRIMARY KEY, title, pages, pages_read)"


def connection():
    if "database" not in g:
        g.database = sqlite3.connect(current_app.config["DATABASE"], isolation_level=None)
        g.database.row_factory = sqlite3.Row
        g.database.execute(SCHEMA)
    return g.database


def close(error):
    if "database" in g:
        g.database.close()
"""

_BOOKS = """\
from flask import Blueprint, abort, request

from shelf.database import connection

routes = Blueprint("books", __name__, url_prefix="/api/books")


def describe(book):
    percent = round(100 * book["pages_read"] / book["pages"])
    return {"id": book["id"], "title": book["title"], "percent_read": percent}


@routes.post("")
def add_book():
    book = request.get_json()
    if "title" not in book:
        abort(400, "A book needs a title.")
    values = (book["title"], book.get("pages", 0), book.get("pages_read", 0))
    added = connection().execute("INSERT INTO books VALUES (NULL, ?, ?, ?)", values)
    return {"id": added.lastrowid}, 201


@routes.get("")
def list_books():
    return [describe(book) for book in connection().execute("SELECT * FROM books")]


@routes.get("/<int:number>")
def show_book(number):
    book = connection().execute("SELECT * FROM books WHERE id = ?", (number,)).fetchone()
    return describe(book or abort(404))
"""

_FIXTURES = """\
import pytest

from shelf import create_app


@pytest.fixture
def client(tmp_path):
    return create_app(TESTING=True, DATABASE=tmp_path / "shelf.db").test_client()
"""

_TESTS = """\
def test_progress(client):
    client.post("/api/books", json={"title": "Emma", "pages": 400, "pages_read": 100})

    assert client.get("/api/books").json == [{"id": 1, "title": "Emma", "percent_read": 25}]
"""

FILES = {
    "pyproject.toml": _PYPROJECT,
    "src/shelf/__init__.py": _APP,
    "src/shelf/database.py": _DATABASE,
    "src/shelf/books.py": _BOOKS,
    "tests/conftest.py": _FIXTURES,
    "tests/test_books.py": _TESTS,
}


def build(path: Path) -> Repo:
    """Make the repository at `path`."""
    repo = Repo(path)
    repo.commit(FILES, "Keep a list of books")
    return repo
