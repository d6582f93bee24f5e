"""Reads quoted Python, as much of it as parses, into statements with their comments."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from bot.investigators.builtin.comments import commented, with_results_as_comments
from bot.investigators.builtin.python.describe import describe
from bot.investigators.builtin.python.syntax import checked, dotted, parse
from bot.investigators.builtin.statement import OutsidePlanError, PlanStatement, StatementKind
from bot.issue.reading import straighten

_MAX_LITERAL = 5000
_MAX_JOINED = 30  # Unindented lines inside one statement, such as those of a long string.
_MAX_BROKEN = 10
_OTHER_FENCES = frozenset(
    {"sql", "json", "yaml", "yml", "toml", "ini", "cfg", "xml", "html", "rst", "css", "csv", "md"}
)
_WRAPPER = re.compile(r"main|test_?\w*|repro\w*")
_COMPARISONS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq,
    "assertNotEqual": ast.NotEq,
    "assertIs": ast.Is,
    "assertIn": ast.In,
    "assertNotIn": ast.NotIn,
}
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s)\]}#]")
_OLD_PRINT = re.compile(r"^([ \t]*+)print ([^(=\n].*)$", re.MULTILINE)
_NOT_PYTHON = re.compile(r"^(?:[%!]\w|\.\.\.$).*", re.MULTILINE)  # IPython's magics, and gaps.


def read_source(source: str, fence: str) -> list[PlanStatement]:
    if fence in _OTHER_FENCES:
        return []
    source = textwrap.dedent(source)
    if not parse(source) and parse(plain := with_results_as_comments(source, "#")):
        source = plain
    pieces = [(source, tree)] if (tree := parse(source)) else list(_pieces(source))
    broken = sum(tree is None for _, tree in pieces)
    if broken > _MAX_BROKEN or broken * 2 > len(pieces):
        return []
    unread = [PlanStatement(omission="it could not be parsed")]
    return [s for text, tree in pieces for s in (_statements(tree, text) if tree else unread)]


def read_statement(text: str) -> PlanStatement:
    match parse(text):
        case ast.Module([tree]):
            return _described(tree)[-1]
    return PlanStatement(omission="it could not be parsed")


def read_literal(text: str) -> str | None:
    """The `repr` of a quoted literal."""
    if len(text) > _MAX_LITERAL:
        return None
    match parse(text.strip()) or parse(straighten(text).strip()):
        case ast.Module([ast.Expr(value)]):
            try:
                written = repr(ast.literal_eval(value))
            except (ValueError, TypeError, OverflowError, RecursionError):
                return None
            # An ellipsis stands for something left out, and infinity has no literal.
            names = (n.id for n in ast.walk(parse(written) or value) if isinstance(n, ast.Name))
            return None if set(names) - {"set"} else written
    return None


def _pieces(source: str) -> Iterator[tuple[str, ast.Module | None]]:
    """The top-level statements of code that does not parse as a whole."""
    chunks = [""]
    for line in _NOT_PYTHON.sub("", source).split("\n"):
        if _STARTS_STATEMENT.match(line) and chunks[-1].strip():
            chunks.append("")
        chunks[-1] += f"{line}\n"
    start = broken = 0
    while start < len(chunks) and broken <= _MAX_BROKEN:
        for end in range(start + 1, min(len(chunks), start + _MAX_JOINED) + 1):
            if mended := _mended("".join(chunks[start:end])):
                yield mended
                start = end
                break
        else:
            yield chunks[start], None
            start, broken = start + 1, broken + 1


def _mended(text: str) -> tuple[str, ast.Module] | None:
    modern = _OLD_PRINT.sub(r"\1print(\2)", straighten(text))
    for attempt in dict.fromkeys((text, modern)):
        if tree := parse(attempt):
            return attempt, tree
    return None


def _statements(module: ast.Module, text: str) -> Iterator[PlanStatement]:
    wrappers = {
        node.name for node in module.body if isinstance(node, ast.FunctionDef) and _is_test(node)
    }
    trees = list(_unwrapped(module.body, wrappers))
    lines = text.split("\n")
    ends = {(tree.end_lineno or 1) - 1: tree.end_col_offset for tree in trees}
    comments = {}
    for row, line in enumerate(lines):
        rest = line.encode()[ends.get(row, 0) :].decode().lstrip("; \t")
        if rest.startswith("#"):
            comments[row], lines[row] = rest.strip("# \t"), line.removesuffix(rest)
    for tree in trees:
        rows = range(tree.lineno - 1, tree.end_lineno or tree.lineno)
        *imports, last = _described(_printed(tree) or tree)
        yield from imports
        yield commented(replace(last, prints=_prints(tree)), rows, lines, comments)


def _described(tree: ast.stmt) -> list[PlanStatement]:
    try:
        return [describe(node) for node in checked(tree)] or [describe(tree)]
    except OutsidePlanError as error:
        # No repair may supply these names, since the reporter meant something else by them.
        kind: StatementKind = "other"
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        bound = frozenset(node.id for node in names if isinstance(node.ctx, ast.Store))
        if isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            bound, kind = frozenset({tree.name}), "other" if tree.decorator_list else "definition"
        return [PlanStatement("", kind, str(error), bound, bound)]


def _unwrapped(body: list[ast.stmt], wrappers: set[str]) -> Iterator[ast.stmt]:
    """Without the wrappers that only get an example run: a main guard, a test, a `try`."""
    for tree in body:
        match tree:
            case ast.If(ast.Compare(ast.Name("__name__")), inner):
                yield from _unwrapped(inner, wrappers)
            case ast.Try(inner, _, otherwise):
                yield from _unwrapped(inner + otherwise, wrappers)
            case ast.ClassDef(body=inner) if any(map(_is_test, inner)):
                yield from _unwrapped(inner, wrappers)
            case ast.FunctionDef(body=inner) if _is_test(tree):
                yield from _unwrapped(inner, wrappers)
            case ast.Expr(ast.Call(ast.Name(name), [], [])) if name in wrappers:
                continue
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("self"), name), values)):
                yield _assertion(name, values, tree)
            case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None) | ast.Pass():
                continue
            case _:
                yield tree


def _is_test(tree: ast.stmt) -> bool:
    """A function that is there only to be run once, and uses no fixture."""
    if not isinstance(tree, ast.FunctionDef) or not _WRAPPER.fullmatch(tree.name):
        return False
    given = {parameter.arg for parameter in tree.args.args}
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - {"self"}
    leaves = any(isinstance(node, ast.Return) for node in tree.body)
    takes_input = given and ("test_" not in tree.name or given & used)
    return not (leaves or takes_input or tree.decorator_list)


def _assertion(method: str, values: list[ast.expr], tree: ast.stmt) -> ast.stmt:
    """The plain form of one of `unittest`'s assertions, or else `tree` as it is."""
    match method, values:
        case "assertTrue", [value, *_]:
            test = value
        case "assertFalse", [value, *_]:
            test = ast.UnaryOp(ast.Not(), value)
        case _, [left, right, *_] if method in _COMPARISONS:
            test = ast.Compare(left, [_COMPARISONS[method]()], [right])
        case _:
            return tree
    return ast.copy_location(ast.Assert(test, None), tree)


def _prints(tree: ast.stmt) -> bool:
    callees = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    names = (getattr(callee, "id", None) or getattr(callee, "attr", "") for callee in callees)
    runs_now = isinstance(tree, ast.Expr | ast.For | ast.While | ast.With | ast.If)
    return runs_now and any(name in ("print", "pprint") for name in names)


def _printed(tree: ast.stmt) -> ast.stmt | None:
    """What a top-level `print` or `pprint` shows."""
    match tree:
        case ast.Expr(
            ast.Call(
                ast.Name("print" | "pprint") | ast.Attribute(ast.Name()) as callee, [value], []
            )
        ):
            is_printer = dotted(callee) in (("print",), ("pprint",), ("pprint", "pprint"))
            return ast.Expr(value) if is_printer and not isinstance(value, ast.Starred) else None
    return None
