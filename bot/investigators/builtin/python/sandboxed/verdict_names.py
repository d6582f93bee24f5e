"""Judges objects by what they are, whatever name they were reached by."""

from __future__ import annotations

import builtins
import dis
import functools
import importlib
import importlib.util
import inspect
import re
import sys
import sysconfig
import types
from contextlib import suppress
from typing import Any, Iterator

_SITE = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
# The methods of a standard class are fine, unless it is from one of these.
_POWERFUL = re.compile(
    r"_?(asyncio|bdb|cProfile|code(op)?|concurrent|ctypes|doctest|ftplib|http|imp|multiprocessing"
    r"|(frozen_)?importlib\w*|os|pdb|pickle|posix|profile|pty|pydoc|runpy|shelve|shutil|smtplib"
    r"|socket|subprocess|timeit|trace|unittest|urllib\.request|webbrowser|zipimport)\b"
)
_FILE_CHANGES = {"chmod", "open", "rename", "rmdir", "unlink", "write_bytes", "write_text"}
_LAUNCHING = {"system", "popen", "Popen", "subprocess"}


class Judge:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        self._homes: dict[str, str] = {}

    def home(self, module: str) -> str:
        """Whose module it is: "project", "dependency", "standard" or "missing"."""
        top = module.partition(".")[0]
        if top not in self._homes:
            self._homes[top] = "project" if top in self._job["modules"] else _installed(top)
        return self._homes[top]

    def module_problem(self, name: str) -> str | None:
        home = self.home(name)
        is_tool = home == "dependency" and name.partition(".")[0] in self._job["tools"]
        if is_tool or (home == "standard" and name not in self._job["harmless"]):
            return f"it uses `{name}`"
        return None

    def member_problem(self, owner: object, name: str) -> str | None:
        """Of some standard modules, a plan may take only the listed members."""
        module = owner.__name__ if isinstance(owner, types.ModuleType) else ""
        path, only = f"{module}.{name}", self._job["harmless"].get(module)
        is_listed = only is None or name in only or path in self._job["harmless"]
        return None if is_listed else f"it uses `{path}`"

    def problem(self, value: object, called: bool = False) -> str | None:
        """Why a plan may not hold this object. Any class may be held, but not any called."""
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            return self.module_problem(vars(value).get("__name__", ""))
        if kind is functools.partial:
            return self.problem(value.func, called)  # type: ignore[attr-defined]
        if kind in (types.FrameType, types.CodeType):
            return "it reaches into the interpreter"
        is_class = issubclass(kind, type)
        if kind in (types.FunctionType, types.BuiltinFunctionType, types.MethodType) or is_class:
            module, name = _origin(value)
            if self.home(module) == "standard" and not self._is_harmless(value, is_class, called):
                return f"it uses `{module}.{name}`"
        return None

    def _is_harmless(self, value: Any, is_class: bool, called: bool) -> bool:
        module, name = _origin(value)
        if id(value) in self._harmless or (is_class and issubclass(value, BaseException)):
            return True
        if module == "pathlib" and name.rpartition(".")[2] in _FILE_CHANGES:
            return False
        is_powerful = bool(_POWERFUL.match(module))
        if is_class:
            return not (called or is_powerful)
        return "." in name and not is_powerful

    @functools.cached_property
    def _harmless(self) -> dict[int, object]:
        found = [getattr(builtins, name, None) for name in self._job["builtins"]]
        for name, only in self._job["harmless"].items():
            with suppress(ImportError):
                module = importlib.import_module(name)
                public = getattr(module, "__all__", [n for n in dir(module) if n[0] != "_"])
                names = set(public if only is None else only) - set(self._job["excepted"])
                found += [getattr(module, member, None) for member in names]
        return {id(value): value for value in found}


def resolve_all(task: dict[str, Any], job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    judge = Judge(job)
    for prelude in task["preludes"]:
        with suppress(Exception):
            exec(prelude, {})
    late: set[str] = set()
    for path in task["paths"]:
        try:
            yield _resolve(path.split("."), judge, late)
        except (Exception, SystemExit):
            yield {"problem": "missing"}


def _resolve(parts: list[str], judge: Judge, late: set[str]) -> dict[str, Any]:
    if judge.home(parts[0]) == "missing":
        return {"problem": "missing"}
    if problem := judge.module_problem(parts[0]):
        return {"problem": problem}
    value: Any = importlib.import_module(parts[0])
    submodule = None
    for count, part in enumerate(parts[1:], start=2):
        path = ".".join(parts[:count])
        if problem := judge.member_problem(value, part):
            return {"problem": problem}
        if isinstance(value, types.ModuleType) and not hasattr(value, part):
            name = f"{value.__name__}.{part}"
            if problem := judge.module_problem(name):
                return {"problem": problem if importlib.util.find_spec(name) else "missing"}
            late.add(path)
            value = importlib.import_module(name)
        elif (
            path in sys.modules
            and count < len(parts)
            and not hasattr(getattr(value, part), parts[count])
        ):
            value = sys.modules[path]  # A function of the same name hides the module.
        else:
            value = getattr(value, part)
        submodule = path if path in late else submodule
        if problem := judge.problem(value, called=True):
            return {"problem": problem}
    launches = isinstance(value, types.FunctionType) and _launches(value)
    if launches and judge.home(_origin(value)[0]) == "dependency":
        return {"problem": f"`{'.'.join(parts)[:80]}` evaluates text or starts a process"}
    return {"launches": launches, "submodule": submodule, "is_module": inspect.ismodule(value)}


def _launches(function: types.FunctionType) -> bool:
    code = function.__code__
    named = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    return bool(named & {"eval", "exec"} or _LAUNCHING.intersection(code.co_names))


def _installed(top: str) -> str:
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):  # A module that was made on the fly, such as the plan's.
        return "missing"
    if spec is None:
        return "missing"
    places = [spec.origin or "", *(spec.submodule_search_locations or ())]
    return "dependency" if any(place.startswith(_SITE) for place in places) else "standard"


def _origin(value: Any) -> tuple[str, str]:
    """The module and the qualified name that a function, method or class was defined with."""
    owner = getattr(value, "__self__", None) if inspect.isbuiltin(value) else None
    if owner is not None and not isinstance(owner, types.ModuleType):
        value_class = owner if isinstance(owner, type) else type(owner)
        return value_class.__module__, f"{value_class.__name__}.{value.__name__}"
    return str(getattr(value, "__module__", None) or "builtins"), getattr(value, "__qualname__", "")
