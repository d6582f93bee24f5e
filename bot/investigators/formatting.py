"""Runs a project's own formatter, and its linter's fixes, over new files in the sandbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.workspace.bench import Bench
from bot.workspace.checkout import REPO
from bot.workspace.tree import Tree

_SECONDS = 30
_PYTHON = (".py",)
_SCRIPTS = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_PRETTIER = r'"prettier": *(?:\{|"[@.a-z])|prettier --(?:write|check)'
_SHARED_SETTINGS = (
    *("pyproject.toml", "setup.cfg", "tox.ini", ".pre-commit-config.yaml", "package.json"),
)


@dataclass(frozen=True)
class _Formatter:
    command: tuple[str, ...]
    endings: tuple[str, ...]
    own_file: str  # A pattern for the name of a file that configures it.
    section: str  # A pattern for its settings in a file that several tools share.


# Fixes come before formatting, since they may leave lines untidy.
_FORMATTERS = (
    _Formatter(("ruff", "check", "--fix"), _PYTHON, r"\.?ruff\.toml", r"\[tool\.ruff|id: ruff"),
    _Formatter(("isort",), _PYTHON, r"\.isort\.cfg", r"\[(?:tool[.:])?isort\]|id: isort"),
    _Formatter(("ruff", "format"), _PYTHON, r"\.?ruff\.toml", r"\[tool\.ruff|id: ruff-format"),
    _Formatter(("black",), _PYTHON, "", r"\[tool\.black\]|id: black"),
    _Formatter(("eslint", "--fix"), _SCRIPTS, r"\.eslintrc.*|eslint\.config\..+", '"eslintConfig"'),
    _Formatter(("biome", "check", "--write"), _SCRIPTS, r"biome\.jsonc?", "(?!)"),
    _Formatter(
        ("prettier", "--write"), _SCRIPTS, r"\.prettierrc.*|prettier\.config\..+", _PRETTIER
    ),
    _Formatter(("gofmt", "-w"), (".go",), r"go\.mod", "(?!)"),
    _Formatter(("rustfmt", "--edition=2021"), (".rs",), r"Cargo\.toml", "(?!)"),
)


def formatted(bench: Bench, files: Mapping[str, str]) -> dict[str, str]:
    """`files` as the project's tools leave them. A tool that is absent or fails changes nothing.

    A fix can change what a test does, so run the result before you trust it.
    """
    return {path: _formatted(bench.for_path(path), files, path) for path in files}


def _formatted(bench: Bench, files: Mapping[str, str], path: str) -> str:
    folders = PurePosixPath(path).parents
    tools = [tool for tool in _FORMATTERS if path.endswith(tool.endings)]
    tools = [tool for tool in tools if any(_is_set(tool, str(f), bench.tree) for f in folders)]
    if not tools:
        return files[path]
    programs = (f"{PurePosixPath(REPO, folder)}/node_modules/.bin" for folder in folders)
    env = {"PATH": ":".join([*programs, bench.checkout.env["PATH"]])}
    package = next((f for f in folders if str(f / "package.json") in bench.tree), "")
    with bench.checkout.scratch(files) as scratch:
        for tool in tools:
            argv = ["env", *tool.command, f"{REPO}/{path}"]
            scratch.run(
                argv,
                env=env,
                cwd=str(PurePosixPath(REPO, package)),
                seconds=_SECONDS,
                launched=False,
            )
        return scratch.read(f"{REPO}/{path}") or files[path]


def _is_set(tool: _Formatter, folder: str, tree: Tree) -> bool:
    prefix = "" if folder == "." else f"{folder}/"
    own_file = re.compile(f"{re.escape(prefix)}(?:{tool.own_file})")
    shared = tree.read_many(prefix + name for name in _SHARED_SETTINGS).values()
    return any(map(own_file.fullmatch, tree.paths)) or bool(
        re.search(tool.section, "\n".join(shared))
    )
