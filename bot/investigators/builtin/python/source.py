"""Reads quoted Python, as much of it as parses, into statements with their comments."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import replace

from bot.investigators.builtin.plan import Statement
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python.convert import OutsidePlanError, convert
from bot.investigators.builtin.python.describe import PythonStatement, describe
from bot.issue.reading import read_remark, straighten

_MAX_LITERAL = 5000
_MAX_JOINED = 30  # Unindented lines inside one statement, such as those of a long string.
_MAX_BROKEN = 10
_OTHER_FENCES = frozenset(
    {"sql", "json", "yaml", "yml", "toml", "ini", "cfg", "xml", "html", "rst", "css", "csv", "md"}
)
_WRAPPER = re.compile(r"main|test_\w*")
_COMPARISONS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq,
    "assertNotEqual": ast.NotEq,
    "assertIs": ast.Is,
    "assertIn": ast.In,
    "assertNotIn": ast.NotIn,
}
_TRACEBACK = re.compile(r"^(?:Traceback \(most recent|-{20}).*", re.MULTILINE | re.DOTALL)
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s)\]}#]")
_OLD_PRINT = re.compile(r"^([ \t]*+)print ([^(=\n].*)$", re.MULTILINE)
_NOT_PYTHON = re.compile(r"^(?:[%!]\w|\.\.\.$).*", re.MULTILINE)  # IPython's magics, and gaps.


def read_source(source: str, fence: str) -> list[PythonStatement]:
    if fence in _OTHER_FENCES:
        return []
    source = textwrap.dedent(_TRACEBACK.sub("", source))
    pieces = [(source, tree)] if (tree := parse(source)) else list(_pieces(source))
    broken = sum(tree is None for _, tree in pieces)
    if broken > _MAX_BROKEN or broken * 2 > len(pieces):
        return []
    statements: list[PythonStatement] = []
    for text, tree in pieces:
        if tree is None:
            statements.append(Statement(None, "it could not be parsed"))
        else:
            statements += _statements(tree, text.split("\n"))
    return statements


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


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
            names = (isinstance(part, ast.Name) for part in ast.walk(parse(written) or value))
            return None if any(names) else written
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


def _statements(module: ast.Module, lines: list[str]) -> Iterator[PythonStatement]:
    for tree in _unwrapped(module.body):
        lead, comment = _comments(tree, lines)
        blank: PythonStatement = Statement(None, lead=lead, comment=comment)
        try:
            for node in convert(tree):
                yield describe(_printed(node) or node, replace(blank, prints=_prints(node)))
        except OutsidePlanError as error:
            yield replace(blank, text=str(error), defines=_bound_by(tree))


def _unwrapped(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Without the wrappers that only get an example run: a main guard, a test, a `try`."""
    for tree in body:
        match tree:
            case ast.If(ast.Compare(ast.Name("__name__")), inner) | ast.Try(inner):
                yield from _unwrapped(inner)
            case ast.ClassDef(body=inner) if any(map(_is_test, inner)):
                yield from _unwrapped(inner)
            case ast.FunctionDef(body=inner) if _is_test(tree):
                yield from _unwrapped(inner)
            case ast.Expr(ast.Call(ast.Name(name), [], [])) if _WRAPPER.fullmatch(name):
                continue
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("self"), name), values)):
                yield _assertion(name, values, tree)
            case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None) | ast.Pass():
                continue
            case _:
                yield tree


def _is_test(tree: ast.stmt) -> bool:
    """A function that is there only to be run once, with no fixtures."""
    match tree:
        case ast.FunctionDef(name, ast.arguments([], [] | [ast.arg("self")]), body, []):
            returns = any(isinstance(statement, ast.Return) for statement in body)
            is_method = bool(tree.args.args)
            return (
                bool(_WRAPPER.fullmatch(name))
                and not returns
                and (name, is_method) != ("main", True)
            )
    return False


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
    return ast.copy_location(ast.Assert(test), tree)


def _prints(node: n.Stmt) -> bool:
    callees = (n.dotted(part.callee) for part in n.walk(node) if isinstance(part, n.Call))
    runs_now = isinstance(node, n.Evaluate | n.For | n.With)
    return runs_now and any(name[-1:] in (("print",), ("pprint",)) for name in callees)


def _printed(node: n.Stmt) -> n.Stmt | None:
    """What a top-level `print` or `pprint` shows."""
    match node:
        case n.Evaluate(n.Call(callee, values)) if not any(
            isinstance(v, n.Labelled) for v in values
        ):
            name = n.dotted(callee)
            if name in (("print",), ("pprint", "pprint")) and len(values) == 1:
                return n.Evaluate(values[0])
            if name == ("print",) and values:
                parts = [part for value in values for part in (" ", _field(value))]
                return n.Evaluate(n.Format(tuple(parts[1:])))
    return None


def _field(value: n.Expr) -> str | n.Field:
    is_text = isinstance(value, n.Constant) and isinstance(value.value, str)
    return next(n.strings(value)) if is_text else n.Field(value, "!s")


def _comments(tree: ast.stmt, lines: list[str]) -> tuple[str, str]:
    """The comment that leads up to a statement, and those that speak of its result."""
    first, last = tree.lineno - 1, (tree.end_lineno or tree.lineno) - 1
    above = _comment_run(lines[max(0, first - 5) : first][::-1])
    follows_code = first > len(above) and lines[first - len(above) - 1].strip()
    lead = [text for text in reversed(above) if not (follows_code and _is_result(text))]
    beside = _comment_run([lines[last].encode()[tree.end_col_offset :].decode().lstrip("; ")])
    below = _comment_run(lines[last + 1 : last + 6])
    precedes_code = "".join(lines[last + 1 + len(below) : last + 2 + len(below)]).strip()
    below = [text for text in below if not precedes_code or _is_result(text)]
    return "\n".join(lead), "\n".join(beside + below)


def _comment_run(lines: list[str]) -> list[str]:
    run = []
    for line in lines:
        if not line.lstrip().startswith("#"):
            break
        run.append(line.strip("# \t"))
    return run


def _is_result(comment: str) -> bool:
    remark = read_remark(comment)
    return bool(remark.actual or remark.expected or re.match(r"\w+Error\b", comment))


def _bound_by(tree: ast.stmt) -> frozenset[str]:
    """Names that no repair may supply, since the reporter meant something else by them."""
    if isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return frozenset({tree.name})
    parts = (part for part in ast.walk(tree) if isinstance(part, ast.Name))
    return frozenset(part.id for part in parts if isinstance(part.ctx, ast.Store))
