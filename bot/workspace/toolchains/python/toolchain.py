"""Installs a Python project into a virtual environment, and runs its tests."""

import json
import tomllib
from collections import Counter
from pathlib import Path, PurePosixPath

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from bot.config import PATH
from bot.workspace import layout
from bot.workspace.checkout import CACHE, ENV, OUT, SYSTEM_PATH, Checkout
from bot.workspace.results import TestRun
from bot.workspace.sandbox.protocol import Mount
from bot.workspace.toolchains.protocol import InstallError, Project, TestRequest, limit_problem
from bot.workspace.toolchains.python import interpreters
from bot.workspace.toolchains.python.records import read_records
from bot.workspace.tree import Tree

_UV = "/verdict/bin/uv"
_HELPERS = "/verdict/python"
_UV_ENV = {"UV_CACHE_DIR": f"{CACHE}/uv", "UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never"}


class PythonToolchain:
    locked = False

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def install(self, checkout: Checkout, pins: str | None) -> Project:
        tree = self._tree
        metadata = tomllib.loads(tree.read("pyproject.toml") or "").get("project", {})
        required = SpecifierSet(metadata.get("requires-python", ""))
        python = interpreters.choose(tree.read(".python-version"), required)
        if not python.prefix.is_relative_to("/usr"):
            checkout.tools.append(Mount(python.prefix, str(python.prefix)))
        checkout.tools.append(Mount(Path(find_uv_bin()), _UV))
        checkout.tools.append(Mount(Path(__file__).with_name("sandboxed"), _HELPERS))
        checkout.env |= {"VIRTUAL_ENV": ENV, "PATH": f"{ENV}/bin:{SYSTEM_PATH}"}

        wanted = ["-e", ".", "pytest"]
        for name in ("requirements.txt", "requirements-dev.txt"):
            wanted += ["-r", name] if name in tree else []
        checkout.write(f"{OUT}/pins.txt", pins or "")
        for step in (
            ["venv", "--python", str(python.program), ENV],
            ["pip", "install", *wanted, "--constraint", f"{OUT}/pins.txt"],
        ):
            if not (done := checkout.setup([_UV, *step], env=_UV_ENV)).ok:
                remedy = f"Give the right command as `toolchain.install` in `{PATH}`."
                raise InstallError("The project could not be installed.", remedy, done.output)

        modules = self._modules()
        survey_path = f"{OUT}/survey.json"
        command = ["python", f"{_HELPERS}/verdict_survey.py", survey_path, *modules]
        checkout.setup(command, network=False)
        survey = json.loads(checkout.read(survey_path) or "")
        dependencies = survey["dependencies"]
        return Project(
            language="python",
            runtime=f"Python {survey['versions']['python']}",
            runner="pytest",
            runner_version=survey["versions"].get("pytest", ""),
            setup=(
                f"python3.{python.minor} -m venv .venv && . .venv/bin/activate",
                f"pip install {' '.join(wanted)}",
            ),
            modules=modules,
            programs=survey["programs"],
            dependencies=dependencies,
            pins="".join(f"{name}=={version}\n" for name, version in dependencies.items()),
        )

    def _modules(self) -> tuple[str, ...]:
        found = []
        for path in layout.source_files(self._tree):
            match path.removeprefix("src/").split("/"):
                case [package, "__init__.py"]:
                    found.append(package)
        return tuple(found)

    def place_test(self, stem: str, near: str | None) -> str:
        tests = [path for path in layout.test_files(self._tree) if path.endswith(".py")]
        folders = Counter(str(PurePosixPath(path).parent) for path in tests)
        folder = min(folders, key=lambda name: name.count("/"), default="tests")
        return str(PurePosixPath(folder, f"test_{stem}.py"))

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        command = ["python", "-m", "pytest", request.path]
        command += ["-k", " or ".join(request.only)] if request.only else []
        env = {
            "PYTHONPATH": _HELPERS,
            "PYTEST_PLUGINS": "verdict_pytest",
            "PYTEST_ADDOPTS": "--tb=short --color=no -q",
        }
        with checkout.scratch(request.files) as scratch:
            done = scratch.run(command, env=env, seconds=request.seconds)
            added = frozenset(path for path in request.files if path not in self._tree)
            cases, problem = read_records(scratch.read(f"{OUT}/records.jsonl") or "", added)
            problem = limit_problem(done) or problem or (None if cases else "no test ran")
            return TestRun(
                tuple(command), cases, done.output, done.seconds, problem, scratch.changed()
            )
