"""What a plan may name. The probe holds real objects against these same lists."""

import builtins
import re
import sys

# A standard module, and the only names that may be taken from it. None: all that are public.
HARMLESS: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys(
        (
            *("__future__", "abc", "array", "base64", "bisect", "calendar", "cmath"),
            *("collections", "collections.abc", "contextlib", "copy", "csv", "dataclasses"),
            *("datetime", "decimal", "enum", "fractions", "functools", "hashlib", "heapq"),
            *("ipaddress", "itertools", "json", "math", "numbers", "operator", "pprint", "random"),
            *("re", "statistics", "string", "struct", "textwrap", "typing", "unicodedata"),
            *(
                "urllib.parse",
                "uuid",
                "warnings",
                "zoneinfo",
                "binascii",
                "difflib",
                "html",
                "zlib",
            ),
        )
    ),
    "asyncio": ("gather", "run", "sleep"),
    "inspect": ("getdoc", "isclass", "iscoroutinefunction", "isfunction", "ismethod", "signature"),
    "io": ("BytesIO", "StringIO"),
    "logging": ("getLogger", "DEBUG", "INFO", "WARNING", "ERROR"),
    "pathlib": ("PurePath", "PurePosixPath", "PureWindowsPath"),
    "pickle": ("dumps",),
    "sys": ("argv", "float_info", "maxsize", "stderr", "stdout", "version", "version_info"),
    "time": ("monotonic", "perf_counter", "sleep", "time"),
    "types": ("MappingProxyType", "SimpleNamespace"),
    "urllib": (),
}
# Members of those modules that evaluate text, look attributes up by name, or touch the machine.
EXCEPTED = frozenset(
    {
        *("attrgetter", "methodcaller", "Formatter", "get_type_hints", "ForwardRef", "chdir"),
        *("evaluate_forward_ref", "make_dataclass", "singledispatch", "singledispatchmethod"),
        *("getnode", "uuid1", "main", "test"),
    }
)
BUILTINS = frozenset(
    {
        *("abs", "all", "any", "ascii", "bin", "bool", "bytearray", "bytes", "callable", "chr"),
        *("classmethod", "complex", "dict", "dir", "divmod", "enumerate", "filter", "float"),
        *("format", "frozenset", "hasattr", "hash", "hex", "id", "int", "isinstance", "iter"),
        *("issubclass", "len", "list", "map", "max", "memoryview", "min", "next", "object", "oct"),
        *("ord", "pow", "print", "property", "range", "repr", "reversed", "round", "set", "slice"),
        *("sorted", "staticmethod", "str", "sum", "super", "tuple", "type", "zip", "__name__"),
        *("Ellipsis", "NotImplemented"),
        *(
            name
            for name, value in vars(builtins).items()
            if isinstance(value, type) and issubclass(value, Exception)
        ),
    }
)
OTHER_BUILTINS = frozenset({*vars(builtins), "exit", "quit", "help"}) - BUILTINS - {"_"}
STANDARD_MODULES = sys.stdlib_module_names
# A test file may import or define these for its own helpers.
RESERVED = frozenset(
    {
        *("contextlib", "importlib", "io", "mock", "os", "pathlib", "signal", "sys", "tempfile"),
        *("unittest", "tzset", "finishes_within", "in_temporary_folder", "with_environment"),
    }
)
# Installed beside the project, but to install and test it.
TOOLS = frozenset({"pip", "setuptools", "pkg_resources", "distutils", "wheel", "uv", "_pytest"})

_PLAIN_DUNDERS = frozenset(
    f"__{name}__"
    for name in (
        *("add", "annotations", "bool", "call", "class", "contains", "copy", "deepcopy", "doc"),
        *("enter", "eq", "exit", "getitem", "hash", "init", "init_subclass", "iter", "len"),
        *("module", "mul", "name", "ne", "new", "next", "post_init", "qualname", "repr"),
        *("setitem", "str", "version", "args", "origin", "cause", "lt", "le", "gt", "ge"),
    )
)
# Frames and code objects lead to every global and built-in there is.
_INTERNALS = re.compile(r"(?:gi|cr|ag|tb)_(?:frame|code)|f_(?:back|builtins|code|globals|locals)")
# Called on something that can't be known before the plan runs, these are taken at their word.
LAUNCHERS = re.compile(
    r"eval|exec_?|execfile|exec[lv]p?e?|system|[Pp]open\d?|spawn\w*|check_(?:call|output)"
    r"|get(?:status)?output|run_(?:path|module|line_magic|cell)|import_(?:module|string)"
    r"|importorskip|unsafe_load\w*|read_pickle|rmtree|unlink"
)


def is_plain_attribute(name: str) -> bool:
    if name.startswith("__") and name.endswith("__"):
        return name in _PLAIN_DUNDERS
    return not _INTERNALS.fullmatch(name)
