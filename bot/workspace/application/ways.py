"""Works out from trusted files how a project's web application might start."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from bot.config.application import AppConfig, ProgramConfig
from bot.config.options import PATH
from bot.workspace.application.objects import ASIDE, app_objects, django_manager, imports
from bot.workspace.application.programs import AppProgram
from bot.workspace.languages.javascript import manager_choice
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.protocol import InstallError
from bot.workspace.projects import ProjectRoot
from bot.workspace.services.compose import ComposeReader
from bot.workspace.services.model import SetupCommand
from bot.workspace.tree import Tree, folders_from

_PORT = {"PORT": "8000"}  # For a command that takes its port from its platform.
_SERVERS = re.compile(r"express|fastify|koa|hono|elysia|@nestjs/core|@hapi/hapi|@adonisjs/core")
_SITES = re.compile(
    r"next|nuxt|astro|gatsby|@sveltejs/kit|@remix-run/dev|@react-router/dev|@angular/cli"
    r"|@vue/cli-service|react-scripts|ember-cli"
)
_BUNDLERS = re.compile(r"vite|webpack-dev-server|parcel|@rsbuild/core")
_DEVELOPMENT = ("dev:web", "dev", "start:dev", "develop", "serve")
_MAX_MEMBERS = 2
_WEB_PROGRAM = re.compile(r"\b(gunicorn|uvicorn|hypercorn|daphne|flask|fastapi|runserver|node)\b")


def configured(config: AppConfig) -> list[AppProgram]:
    """In the order in which they start. The last one serves the pages."""

    def program(one: ProgramConfig) -> AppProgram:
        env = {name: value for name, value in one.env.items() if value is not None}
        build = tuple(SetupCommand(text, one.path, env) for text in one.build)
        given = AppProgram(one.start, one.path, PATH, build, seed=(*one.seed,), env=env)
        return replace(given, url=one.url, is_found=urlsplit(one.url or "").path in ("", "/"))

    return [*map(program, config.backends), program(config)]


def with_packages(tree: Tree, program: AppProgram) -> AppProgram:
    """The sandbox finds `vite` by that name, and a maintainer's shell must be told where it is."""
    lines = (program.start, *program.seed, *(step.text for step in program.build))
    is_bare = not all(re.match(r"(npm|npx|pnpm|yarn|bun|node|python3?) ", line) for line in lines)
    has_packages = posixpath.join(program.folder, "package.json") in tree
    return replace(program, calls_packages=is_bare and has_packages)


def ways_to_start(tree: Tree, root: ProjectRoot) -> list[AppProgram]:
    """The likeliest first. A development server runs the sources, so it needs no build."""
    scripts = [*_scripts(tree, root)] if root.language == "javascript" else []
    own = [*_frameworks(tree, root)] if root.language == "python" else []
    return [*scripts, *own, *_procfile(tree, root), *_compose(tree, root)]


def asset_build(tree: Tree, root: ProjectRoot) -> SetupCommand | None:
    """The script with which a project that serves nothing itself makes another's static files."""
    packages = _packages(tree, root)
    return _script(tree, packages, packages.root, "build") if packages else None


def _packages(tree: Tree, root: ProjectRoot) -> Packages | None:
    with suppress(InstallError):
        return Packages(tree, root.folder) if root.language == "javascript" else None
    return None


def _script(tree: Tree, packages: Packages, package: Package, name: str) -> SetupCommand | None:
    if name not in package.manifest.scripts:
        return None
    command = manager_choice.choose(tree, packages).run_script(package, name)
    return SetupCommand(shlex.join(command), packages.root.folder)


def _scripts(tree: Tree, root: ProjectRoot) -> Iterator[AppProgram]:
    if not (packages := _packages(tree, root)):
        return
    serving = [each for each in packages.all if _serves(tree, each)]
    if not serving and not _script(tree, packages, packages.root, "start"):
        return
    members = [each for each in serving if each.is_member][:_MAX_MEMBERS]
    for package in (packages.root, *members):
        source, scripts = package.path("package.json"), package.manifest.scripts
        development = next((name for name in _DEVELOPMENT if name in scripts), "")
        if serving and (script := _script(tree, packages, package, development)):
            yield AppProgram(script.text, script.folder, source)
        if script := _script(tree, packages, package, "start"):
            yield (start := AppProgram(script.text, script.folder, source))
            if build := _script(tree, packages, package, "build"):
                yield replace(start, build=(build,))


def _serves(tree: Tree, package: Package) -> bool:
    manifest = package.manifest
    if ASIDE.search(package.place):
        return False
    pages = ("index.html", "public/index.html", "src/index.html")
    has_page = any(package.path(name) in tree for name in pages)
    # A library may test itself against a server, so one counts only if it is shipped.
    return any(map(_SERVERS.fullmatch, manifest.dependencies)) or any(
        _SITES.fullmatch(name) or (has_page and _BUNDLERS.fullmatch(name))
        for name in manifest.requirements
    )


def _django(tree: Tree, manager: str) -> Iterator[AppProgram]:
    """Django can't serve collected static files, so with `--nostatic` the project's code does."""
    start = "python manage.py runserver --noreload --{} 8000".format
    migrate = ("python manage.py migrate --noinput",)
    way = AppProgram(start("nostatic"), posixpath.dirname(manager), manager, migrate=migrate)
    if any(posixpath.basename(path) == "staticfiles.json" for path in tree.paths):
        yield way
    else:
        yield replace(way, start=start("insecure"))
        if tree.search("ManifestStaticFilesStorage"):  # Without DEBUG, pages need that manifest.
            yield replace(way, migrate=(*migrate, "python manage.py collectstatic --noinput"))


def _frameworks(tree: Tree, root: ProjectRoot) -> Iterator[AppProgram]:
    if manager := django_manager(tree, root):
        yield from _django(tree, manager)
    for app in app_objects(tree, root)[:2]:
        target = shlex.quote(f"{app.module}:{app.name}")
        if app.framework == "starlette":
            factory = " --factory" if app.is_factory else ""
            yield AppProgram(f"python -m uvicorn {target}{factory}", root.folder, app.path)
        elif app.framework == "flask":
            flask = f"env FLASK_APP={target} python -m flask"
            upgrade = (f"{flask} db upgrade",) if imports(tree, root, "flask_migrate") else ()
            yield AppProgram(f"{flask} run", root.folder, app.path, migrate=upgrade)


def _procfile(tree: Tree, root: ProjectRoot) -> Iterator[AppProgram]:
    path = posixpath.join(root.folder, "Procfile")
    lines = dict(re.findall(r"(?m)^(\w+): *(\S.*?)\s*$", tree.read(path) or ""))
    if "web" in lines and not _is_for_another(lines["web"], root):
        release = (lines["release"],) if "release" in lines else ()
        yield AppProgram(lines["web"], root.folder, path, migrate=release, env=_PORT)


def _compose(tree: Tree, root: ProjectRoot) -> Iterator[AppProgram]:
    """A service that is built from this project, with its own command or its Dockerfile's."""
    reader = ComposeReader(tree)
    for service in reader.containers(reader.default_files(root.folder), {}).values():
        if service.built_from not in folders_from(root.folder):
            continue
        recipe = tree.read(posixpath.join(service.built_from or "", "Dockerfile")) or ""
        last = "".join(re.findall(r"(?m)^CMD +(.+)", recipe.replace("\\\n", " "))[-1:])
        quoted = re.findall(r'"((?:\\.|[^"\\])*)"', last) if last.startswith("[") else []
        command = shlex.join(service.command or quoted) or last
        if _WEB_PROGRAM.search(command) and not _is_for_another(command, root):
            yield AppProgram(command, root.folder, service.source, env=_PORT)


def _is_for_another(command: str, root: ProjectRoot) -> bool:
    """A `package.json` beside another language's server is there for its static files."""
    support = root.support
    return bool(support and support.name == "javascript" and not support.programs.search(command))
