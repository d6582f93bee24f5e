"""Where a browser test goes: in the project's own Playwright suite, or in a folder by itself."""

import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.workspace import layout
from bot.workspace.application.programs import AppProgram
from bot.workspace.languages.commands import from_root, numbered
from bot.workspace.languages.javascript import manager_choice
from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.languages.protocol import InstallError
from bot.workspace.projects import ProjectRoot, owner
from bot.workspace.tree import Tree

MODULE = "@playwright/test"
CONFIG = "playwright.config.mjs"
ALONE_ENDING = ".e2e.mjs"  # Of a test that joins no suite.
_CONFIG_FILE = re.compile(r"(^|/)playwright\.config\.[cm]?[jt]s$")
_IN_A_BROWSER = re.compile(
    r"""\b(from|require\()\s*["']@?playwright/test["']|\btest\(.*async \(\{\s*page\b"""
)
_A_TEST = re.compile(r"(?<![\w.])test\(")
_ENDING = re.compile(r"(\.(e2e|spec|test))*\.[cm]?[jt]s$")
_OWN_CONFIG = """\
import {{ existsSync }} from "node:fs";

// Without one of these, run `npx playwright install chromium`.
const executablePath = ["/usr/bin/chromium", "/usr/bin/google-chrome"].find(existsSync);

export default {{
  testMatch: "*.e2e.mjs",
  timeout: 90_000,
  expect: {{ timeout: 15_000 }},
  use: {{
    baseURL: {url},
    launchOptions: {{ executablePath }},
  }},
  webServer: [
{servers}  ],
}};
"""


def is_browser_test(path: str, text: str) -> bool:
    return bool(_ENDING.search(path) and _IN_A_BROWSER.search(text))


@dataclass(frozen=True)
class OwnSuite:
    """The project's own Playwright tests."""

    root: ProjectRoot
    config: str
    package_folder: str
    program: tuple[str, ...]  # Calls Playwright in that folder, from the repository's root.
    example: str  # One of its tests.

    def place(self, tree: Tree, stem: str) -> str:
        folder, name = posixpath.split(self.example)
        ending = found[0] if (found := _ENDING.search(name)) else ""
        ending = ending if layout.is_test(f"{folder}/_{ending}") else ".spec.ts"
        paths = (posixpath.join(folder, each + ending) for each in numbered(stem, "-"))
        return next(path for path in paths if path not in tree)

    def command(self, test: str, project: str | None) -> tuple[str, ...]:
        home = self.package_folder or "."
        config, path = (posixpath.relpath(each, home) for each in (self.config, test))
        chosen = [f"--config={config}"] if "/" in config else []
        chosen += [f"--project={project}"] if project else []
        return (*self.program, "test", *chosen, path)


def own_suite(tree: Tree, projects: Sequence[ProjectRoot]) -> OwnSuite | None:
    configs = sorted(filter(_CONFIG_FILE.search, tree.paths), key=len)
    using = [match.path for match in tree.search(MODULE)] if configs else []
    tests = [path for path, text in tree.read_many(using).items() if _A_TEST.search(text)]
    for config in configs:
        if not (root := owner(projects, config)) or root.language != "javascript":
            continue
        with suppress(InstallError):
            packages = Packages(tree, root.folder)
            package = packages.owner(config)
            own = [path for path in tests if package.holds(path) and _ENDING.search(path)]
            is_installed = any(MODULE in p.manifest.requirements for p in (package, packages.root))
            is_apart = any(config.startswith(f"{other}/") for other in packages.others)
            if own and is_installed and not is_apart:
                program = manager_choice.choose(tree, packages).run_program(package, "playwright")
                example = min(own, key=_oddness)
                return OwnSuite(
                    root, config, package.folder, from_root(root.folder, program), example
                )
    return None


def _oddness(test: str) -> tuple[bool, int]:
    """A set-up file or a helper may lie outside the folder in which Playwright looks for tests."""
    return not re.search(r"\.(e2e|spec|test)\.\w+$", test), test.count("/")


def place_alone(tree: Tree, stem: str) -> str:
    top = "tests" if "tests" not in tree else "testing"
    folders = (f"{top}/{name}" for name in numbered("browser", "-"))
    return f"{next(each for each in folders if each not in tree.folders)}/{stem}{ALONE_ENDING}"


def files_beside(test: str, programs: Sequence[AppProgram], version: str) -> dict[str, str]:
    """What a test needs to run by itself: Playwright, and the way to start the application."""
    folder = posixpath.dirname(test)
    manifest = {
        "private": True,
        "scripts": {"test": "npm install --no-package-lock && playwright test"},
        "devDependencies": {MODULE: version},
    }
    up = posixpath.relpath(".", folder or ".")
    servers = "".join(
        f"    {{ command: {json.dumps(each.line)}, cwd: {json.dumps(up)}, {_sign_of_life(each)}, "
        "timeout: 600_000 },\n"
        for each in programs
    )
    return {
        posixpath.join(folder, "package.json"): json.dumps(manifest, indent=2) + "\n",
        posixpath.join(folder, CONFIG): _OWN_CONFIG.format(
            url=json.dumps(origin_of(programs)), servers=servers
        ),
    }


def origin_of(programs: Sequence[AppProgram]) -> str:
    address = urlsplit(programs[-1].url or "")
    return f"{address.scheme}://{address.netloc}"


def _sign_of_life(program: AppProgram) -> str:
    """The port that it opens last, unless the project has named an address."""
    return f"port: {program.ports[-1]}" if program.is_found else f"url: {json.dumps(program.url)}"
