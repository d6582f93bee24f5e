"""The package that a report is about, and the modules that a test inside it may import."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from bot.investigators.builtin.javascript import policy
from bot.workspace.bench import Bench
from bot.workspace.languages.javascript import TestContext, context_of
from bot.workspace.languages.javascript.packages import Package, Packages, declared_system
from bot.workspace.layout import is_production

_SPECIFIER = re.compile(r"[\w@.][\w@./:-]{0,200}", re.ASCII)
_ENDINGS = ("", ".js", ".ts", ".mjs", ".cjs", ".tsx", "/index.js", "/index.ts")
_SCRIPT = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_ROOT_ALIAS = re.compile(r"(?:(?:src|lib|dist|build)/?)?(?:index(?:\.\w+)?)?")


class Home:
    """A module of the repository is named by "./" and its path from the root."""

    def __init__(self, bench: Bench, packages: Packages, package: Package) -> None:
        self.bench = bench
        self.package = package
        self._packages = packages
        self.sample_path = self.place("reported_code")
        self.context = self._context_of(self.sample_path)
        self.is_esm = self.context.module_system == "esm"
        # The runner turns `import` into something else.
        self.is_compiled = self.context.module_system != declared_system(
            bench.tree, self.sample_path
        )

    @classmethod
    def choose(cls, bench: Bench, modules: Collection[str], names: Collection[str]) -> "Home":
        """The package that is imported, or that exports most of `names`, or else the main one."""
        packages = Packages(bench.tree, bench.root.folder)
        if not packages.members:
            return cls(bench, packages, packages.root)
        votes = Counter(p.folder for p in packages.all for m in modules if _is_within(m, p.name))
        plain = "|".join(name for name in sorted(names) if name.isidentifier())
        if plain and not votes:
            exports = rf"^\s*(?:export|exports\.|module\.exports)[^(]*\b(?:{plain})\b"
            paths = {match.path for match in bench.tree.search(exports, regex=True)}
            own = filter(packages.root.holds, paths)
            votes = Counter(packages.owner(p).folder for p in sorted(own) if is_production(p))
        inside = f"{votes.most_common(1)[0][0]}/" if votes else bench.place_test("reported_code")
        return cls(bench, packages, packages.owner(inside))

    @classmethod
    def owning(cls, bench: Bench, path: str) -> "Home":
        packages = Packages(bench.tree, bench.root.folder)
        return cls(bench, packages, packages.owner(path))

    def place(self, stem: str) -> str:
        return self.bench.place_test(stem, self.package.path("package.json"))

    @property
    def main(self) -> str | None:
        return self._in_package(self.package, self.package.name)

    def heeded(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Those that a test can set. Node reads its locale once, and Jest copies `process.env`."""
        is_live = self.context.runner != "jest"
        return {name: value for name, value in variables.items() if name == "TZ" and is_live}

    def locate(self, specifier: str, quoted_in: str | None = None) -> str | None:
        """None if a plan may not import it. `quoted_in` is the project's file that says so."""
        if not _SPECIFIER.fullmatch(specifier):
            return None
        if (standard := specifier.removeprefix("node:")) in policy.HARMLESS:
            return f"node:{standard}"
        if specifier.startswith("."):
            return self._relative(specifier, quoted_in)
        if ".." in specifier:
            return None
        if package := next((p for p in self._packages.all if _is_within(specifier, p.name)), None):
            return self._in_package(package, specifier)
        declared = self._packages.root.manifest.requirements | self.package.manifest.requirements
        installed = (*declared, *self.bench.project.extras)
        name = next((name for name in installed if _is_within(specifier, name)), None)
        if name is None or policy.TOOLS.fullmatch(name) or name in policy.TEST_LIBRARIES:
            return None
        return None if policy.SCRIPTS.search(specifier.removeprefix(name)) else specifier

    def specifier(self, module: str, test_path: str) -> str:
        """How the test at `test_path` names `module`."""
        if not module.startswith("./"):
            return module
        is_plain = not (self.is_esm or self.package.manifest.exports)
        if module == self.main and is_plain:
            module = self.package.folder or "."  # This still holds when the main file is renamed.
        elif self.context.runner in ("vitest", "jest", "bun"):
            module = re.sub(r"\.tsx?$", "", module)
        relative = posixpath.relpath(module, posixpath.dirname(test_path) or ".")
        if set(relative) <= {".", "/"}:
            return f"{relative}/"
        return relative if relative.startswith("../") else f"./{relative}"

    @cached_property
    def _programs(self) -> set[str]:
        return set(self.bench.project.programs.values())

    def _context_of(self, path: str) -> TestContext:
        root = self.bench.root
        return context_of(self.bench.tree, path, root.folder, root.commands.test)

    def _entry_points(self, package: Package) -> Mapping[str, str]:
        if package is self.package:
            return self.context.entry_points
        beside = package.path(posixpath.basename(self.sample_path))
        return self._context_of(beside).entry_points

    def _in_package(self, package: Package, specifier: str) -> str | None:
        entries = self._entry_points(package)
        if specifier in entries:
            return f"./{entries[specifier]}"
        return self._file(package, _below(package, specifier, entries))

    def _relative(self, specifier: str, quoted_in: str | None) -> str | None:
        if quoted_in:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(quoted_in), specifier))
            is_root = path == (self.package.folder or ".")
            return self.main if is_root else self._file(self.package, iter([path]))
        # The reporter's own folder is unknown, so the path is tried from the package's.
        rest = re.sub(r"^(?:\.\.?(?:/|$))+", "", specifier)
        if _ROOT_ALIAS.fullmatch(rest):
            return self.main
        own_name = self.package.name.rpartition("/")[2]
        is_namesake = posixpath.basename(rest).partition(".")[0] == own_name
        return (
            self.main if is_namesake else self._file(self.package, iter([self.package.path(rest)]))
        )

    def _file(self, package: Package, stems: Iterator[str]) -> str | None:
        for stem in stems:
            for path in (*(stem + end for end in _ENDINGS), re.sub(r"\.js$", ".ts", stem)):
                is_script = path in self._programs or policy.SCRIPTS.search(
                    path.removeprefix(package.folder)
                )
                if path in self.bench.tree and _SCRIPT.search(path) and is_production(path):
                    return None if is_script else f"./{path}"
        return None


def _is_within(specifier: str, name: str) -> bool:
    return bool(name) and f"{specifier}/".startswith(f"{name}/")


def _below(package: Package, specifier: str, entries: Mapping[str, str]) -> Iterator[str]:
    """Where a path below the package's name may lead."""
    for pattern, target in entries.items():
        start, star, end = pattern.partition("*")
        if star and specifier.startswith(start) and specifier.endswith(end):
            yield target.replace("*", specifier.removeprefix(start).removesuffix(end))
    rest = specifier.removeprefix(package.name).lstrip("/") or "index"
    yield from (package.path(rest), package.path(f"src/{rest}"))
