"""Lays a test file out for the project's runner, with the helpers that its tests use."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import render
from bot.workspace.languages.protocol import Project


@dataclass(frozen=True)
class Helper:
    source: str
    modules: tuple[str, ...]


@dataclass
class TestFile:
    project: Project
    imports: list[n.Import] = field(default_factory=list)
    preludes: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    _helpers: list[Helper] = field(default_factory=list)
    _tests: dict[str, tuple[Sequence[str], str]] = field(default_factory=dict)

    @property
    def is_unittest(self) -> bool:
        return self.project.runner in ("unittest", "django")

    def use(self, helper: Helper) -> None:
        if helper not in self._helpers:
            self._helpers.append(helper)
            self.imports += map(n.Import, helper.modules)

    def add(self, stem: str, body: str, decorators: Sequence[str] = ()) -> str:
        """Add a test, and return its name."""
        name = f"test_{stem}"
        while name in self._tests:
            name += "_again"
        self._tests[name] = (decorators, body)
        return name

    def add_import_control(self) -> str:
        module = next(iter(self.project.modules), "unittest")
        self.imports.append(n.Import("importlib"))
        return self.add(
            "the_project_imports", f"assert importlib.import_module({render.literal(module)})"
        )

    def text(self, without: str = "") -> str:
        """`without` names a decorator to leave off."""
        tests = [
            "".join(f"@{d}\n" for d in decorators if d.partition("(")[0] != without)
            + f"def {name}({'self' * self.is_unittest}):\n{render.indented(body)}"
            for name, (decorators, body) in self._tests.items()
        ]
        imports = self.imports
        if self.is_unittest:
            methods = render.indented("\n\n".join(tests))
            tests = [f"class ReportedBugTest(unittest.TestCase):\n{methods}"]
            imports = [*imports, n.Import("unittest")]
        standard = [i for i in imports if i.module.partition(".")[0] in sys.stdlib_module_names]
        future = [i for i in standard if i.module == "__future__"]
        head = [
            _import_lines(future),
            _import_lines(i for i in standard if i not in future),
            *dict.fromkeys(self.preludes),
            _import_lines(i for i in imports if i not in standard),
        ]
        parts = [*(helper.source for helper in self._helpers), *self.definitions, *tests]
        return "\n\n\n".join(filter(None, ["\n\n".join(filter(None, head)), *parts])) + "\n"


def mapping(files: Mapping[str, str]) -> n.Expr:
    entries = (n.Pair(n.Constant(path), n.Constant(text)) for path, text in files.items())
    return n.Collection("{}", tuple(entries))


def _import_lines(imports: Iterable[n.Import]) -> str:
    plain, names = set(), defaultdict(set)
    for node in imports:
        if node.name:
            names[node.module].add(f"{node.name} as {node.alias}" if node.alias else node.name)
        else:
            plain.add(render.statement(node))
    grouped = (
        f"from {module} import {', '.join(sorted(names[module]))}" for module in sorted(names)
    )
    return "\n".join([*sorted(plain), *grouped])
