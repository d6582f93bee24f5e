"""Finds how a Python project's tests reach its application: by their fixtures, or else directly."""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bot.investigators.builtin.http.python_tests import Library, PythonClient
from bot.workspace import layout
from bot.workspace.application.objects import AppObject, app_objects, django_manager
from bot.workspace.bench import Bench
from bot.workspace.languages.python.grammar import parse
from bot.workspace.tree import Tree, folders_from

_MAKES_A_CLIENT: dict[Library, str] = {
    "aiohttp": r"\baiohttp_client\(",
    "flask": r"\.test_client\(",
    "httpx": r"\b(?:TestClient|AsyncClient)\(",
}
_SIGNS_IN = re.compile(r"(?<!un)(?<!no_)(?:auth|logged_?in|signed_?in|token|user|admin)")
_IS_PRIVILEGED = re.compile(r"admin|super|staff")
_DATABASE = re.compile(r"(?:(?:test|init|setup|clean)_)?(?:db|database|tables)(?:_session)?")
_DJANGO_USER = """\
def setUp(self):
    model = get_user_model()
    user = model.objects.create(**{{model.USERNAME_FIELD: 'reporter@example.com'}}{rights})
    self.client.force_login(user)"""


@dataclass(frozen=True)
class _ProjectFixture:
    source: str
    needs: tuple[str, ...]
    is_automatic: bool


def has_python_app(bench: Bench) -> bool:
    """Without installing."""
    return bool(django_manager(bench.tree, bench.root) or app_objects(bench.tree, bench.root))


def python_clients(bench: Bench, route: str = "") -> Iterator[PythonClient]:
    """The likeliest first. Their tests go near those of the file that is named like the route."""
    sources = (path for path in layout.source_files(bench.tree) if bench.root.holds(path))
    files = {PurePosixPath(path).stem: path for path in sources if path.endswith(".py")}
    near = next((files[word] for word in reversed(route.split("/")) if word in files), None)
    if manager := django_manager(bench.tree, bench.root):
        yield from _django(bench, manager)
    for app in app_objects(bench.tree, bench.root)[:1]:
        yield from [*_from_fixtures(bench, app, near or app.path)] or [direct_client(bench, app)]


def _django(bench: Bench, manager: str) -> Iterator[PythonClient]:
    """Django makes a database for its tests, and can sign anyone in, so no fixture is needed."""
    has_api = "djangorestframework" in bench.project.dependencies
    module, case = ("rest_framework", "APITestCase") if has_api else ("django", "TestCase")
    imports = (f"from {module}.test import {case}",)
    anonymous = PythonClient(bench, manager, "django", "self.client", imports, base_class=case)
    yield anonymous
    for rights in ("", ", is_staff=True, is_superuser=True"):
        lines = _DJANGO_USER.format(rights=rights).split("\n")
        yield replace(
            anonymous,
            imports=("from django.contrib.auth import get_user_model", *imports),
            members=(*lines, *["    self.client.force_authenticate(user)"] * has_api),
            is_signed_in=True,
        )


def _from_fixtures(bench: Bench, app: AppObject, near: str) -> Iterator[PythonClient]:
    path = bench.place_test("request", near)
    folders = sorted(folders_from(posixpath.dirname(path)), key=len)
    texts = [bench.tree.read(posixpath.join(folder, "conftest.py")) or "" for folder in folders]
    fixtures = {name: fixture for text in texts for name, fixture in _fixtures(text)}
    data = [n for n, f in fixtures.items() if _DATABASE.fullmatch(n) and not f.is_automatic][:1]
    names = sorted(fixtures, key=lambda name: (bool(_IS_PRIVILEGED.search(name)), len(name)))
    clients = [
        replace(client, fixtures=(name, *data), is_signed_in=bool(_SIGNS_IN.search(name)))
        for name in names
        if "client" in name and (client := _client_fixture(bench, near, name, fixtures))
    ]
    if not clients and app.framework == "flask" and "app" in fixtures:
        opening = ("client = app.test_client()",)
        clients = [PythonClient(bench, near, "flask", fixtures=("app", *data), opening=opening)]
    anonymous = [client for client in clients if not client.is_signed_in][:1]
    yield from anonymous
    yield from (client for client in clients if client.is_signed_in)
    for client in anonymous:
        for name in names:
            signed = replace(client, fixtures=(*client.fixtures, name), is_signed_in=True)
            if "header" in name and _SIGNS_IN.search(name):
                yield replace(signed, headers=name)
            elif name == "auth" and any("def login(self" in text for text in texts):
                yield replace(signed, opening=(*client.opening, "auth.login()"))


def _fixtures(text: str) -> Iterator[tuple[str, _ProjectFixture]]:
    for node in parse(text).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            marks = " ".join(map(ast.unparse, node.decorator_list))
            if "fixture" in marks:
                named = re.search(r"\bname='(\w+)'", marks)
                needs = tuple(argument.arg for argument in node.args.args)
                fixture = _ProjectFixture(ast.unparse(node), needs, "autouse=True" in marks)
                yield named[1] if named else node.name, fixture


def _client_fixture(
    bench: Bench, near: str, name: str, fixtures: Mapping[str, _ProjectFixture]
) -> PythonClient | None:
    """None unless the fixture makes a test client, or builds on one that does."""
    inner = [need for need in fixtures[name].needs if "client" in need and need in fixtures]
    source = "\n".join(fixtures[each].source for each in (name, *inner))
    for library, pattern in _MAKES_A_CLIENT.items():
        if re.search(pattern, source):
            is_async = library == "aiohttp" or "AsyncClient(" in source
            marker = _async_marker(bench.tree) if is_async else ""
            return PythonClient(bench, near, library, name, is_async=is_async, marker=marker)
    return None


def _async_marker(tree: Tree) -> str:
    """The one that the project's own tests have, if they need any."""
    found = tree.search(r"pytest\.mark\.(asyncio|anyio)", regex=True)
    line = next((match.text for match in found if layout.is_test(match.path)), None)
    return f"@pytest.mark.{'anyio' if 'anyio' in line else 'asyncio'}" if line else ""


def direct_client(bench: Bench, app: AppObject) -> PythonClient:
    """For a project with no fixture that fits."""
    own = f"from {app.module} import {app.name}"
    made = f"{'await ' * app.is_async}{app.name}{'()' * app.is_factory}"
    bare = PythonClient(bench, app.path, "httpx", has_own_data=False)
    if app.framework == "aiohttp":
        imports = ("from aiohttp.test_utils import AioHTTPTestCase", "", own)
        members = ("async def get_application(self):", f"    return {made}")
        case = replace(bare, name="self.client", base_class="AioHTTPTestCase", is_async=True)
        return replace(case, library="aiohttp", imports=imports, members=members)
    if app.framework == "flask":
        name = "app" if app.is_factory else app.name
        settings = ", WTF_CSRF_ENABLED=False" * ("flask-wtf" in bench.project.dependencies)
        opening = (
            *[f"app = {made}"] * app.is_factory,
            f"{name}.config.update(TESTING=True{settings})",
            f"client = {name}.test_client()",
        )
        return replace(bare, library="flask", imports=(own,), opening=opening)
    imports = ("from starlette.testclient import TestClient", "", own)
    return replace(bare, imports=imports, opening=(f"with TestClient({made}) as client:",))
