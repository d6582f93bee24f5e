"""What a plan may name. The probe holds real objects against these same lists."""

import builtins
import re

# A standard module, and the only names that may be taken from it. None: all that are public.
HARMLESS: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys(
        (
            *("__future__", "abc", "array", "base64", "bisect", "calendar", "cmath"),
            *("collections", "collections.abc", "contextlib", "copy", "csv", "dataclasses"),
            *("datetime", "decimal", "enum", "fractions", "functools", "hashlib", "heapq"),
            *("ipaddress", "itertools", "json", "math", "numbers", "operator", "pprint", "random"),
            *("re", "statistics", "string", "struct", "textwrap", "typing", "unicodedata"),
            *("urllib.parse", "uuid", "warnings", "zoneinfo"),
        )
    ),
    "asyncio": ("gather", "run"),
    "inspect": ("getdoc", "isclass", "iscoroutinefunction", "isfunction", "ismethod", "signature"),
    "io": ("BytesIO", "StringIO"),
    "pathlib": ("PurePath", "PurePosixPath", "PureWindowsPath"),
    "pickle": ("dumps",),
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
# A test file imports these for its own helpers.
HELPER_MODULES = frozenset(
    {
        "contextlib",
        "importlib",
        "io",
        "os",
        "pathlib",
        "signal",
        "tempfile",
        "traceback",
        "unittest",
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
        *("setitem", "str", "version"),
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
# Text that would do harm if anything ever did evaluate it, as fixed code might.
PAYLOAD = re.compile(
    r"__(?:import|builtins|subclasses|globals)__|\bos\.(?:system|popen|exec)|\bsubprocess\.\w+\("
    r"|!!python/|\brm -[rf]|\| ?(?:ba|z)?sh\b"
)


def is_plain_attribute(name: str) -> bool:
    if name.startswith("__") and name.endswith("__"):
        return name in _PLAIN_DUNDERS
    return not _INTERNALS.fullmatch(name)
