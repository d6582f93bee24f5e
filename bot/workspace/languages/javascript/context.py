"""What the author of a test needs to know about the place where it goes."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bot.workspace.languages.javascript import placement, runners
from bot.workspace.languages.javascript.packages import (
    ModuleSystem,
    Packages,
    declared_system,
)
from bot.workspace.tree import Tree

_IMPORT_STATEMENT = re.compile(r"^import\s.*from\s|^} from\s", re.MULTILINE)


@dataclass(frozen=True)
class TestContext:
    runner: runners.RunnerName
    module_system: ModuleSystem  # Whether the test says `import` or `require`.
    # What users import ("name", "name/extra") to its path in the repository. That is a built file
    # only where the test can't load the source.
    # A test imports that path relatively, since few packages can import themselves by name.
    entry_points: Mapping[str, str]


def context_of(
    tree: Tree, test_path: str, folder: str = "", command: str | None = None
) -> TestContext:
    """Describe a test at `test_path`, which need not exist. Nothing is installed or run.

    `folder` is the project's, and `command` is its `toolchain.test`.
    """
    packages = Packages(tree, folder)
    package = packages.owner(test_path)
    runner = runners.choose(tree, packages, package, command)
    system = declared_system(tree, test_path)
    is_transformed = runner.compiles or test_path.endswith((".ts", ".tsx"))
    if is_transformed:
        written: ModuleSystem = "esm"
    elif runner.name != "node" and test_path.endswith((".js", ".jsx")):
        # A transform may stand between the file and Node, so the other tests know best.
        tests = placement.existing_tests(tree, packages, package)
        ending = posixpath.splitext(test_path)[1]
        models = tree.read_many([path for path in tests if path.endswith(ending)][:5]).values()
        imports = any(_IMPORT_STATEMENT.search(text) for text in models)
        written = "esm" if imports else "commonjs" if models else system
    else:
        written = system
    entry_points = package.entry_points(tree, "esm" if runner.compiles else system)
    if is_transformed:
        entry_points = {name: package.source_of(tree, path) for name, path in entry_points.items()}
    return TestContext(runner.name, written, entry_points)
