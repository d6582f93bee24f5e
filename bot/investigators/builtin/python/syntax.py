"""The syntax that a plan may hold. Whatever is not listed here is refused."""

import ast
import keyword
import warnings
from typing import cast

from bot.investigators.builtin.python.policy import is_plain_attribute
from bot.investigators.builtin.statement import UNSUPPORTED, OutsidePlanError

MAX_DEPTH = 60
_ALLOWED = (
    *(ast.Import, ast.ImportFrom, ast.alias, ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.arguments, ast.arg, ast.Lambda),
    *(ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.withitem, ast.Try),
    *(ast.ExceptHandler, ast.Assert, ast.Raise, ast.Return, ast.Delete, ast.Nonlocal, ast.Pass),
    *(ast.Break, ast.Continue, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.IfExp),
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Starred, ast.Call),
    *(ast.keyword, ast.JoinedStr, ast.FormattedValue, ast.Tuple, ast.List, ast.Set, ast.Dict),
    *(ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp, ast.comprehension),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare),
    *(ast.unaryop, ast.operator, ast.boolop, ast.cmpop, ast.expr_context),
)


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def dotted(node: ast.AST) -> tuple[str, ...]:
    """The names in `a.b.c`. Empty for anything else."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return (*owner, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def checked(tree: ast.stmt) -> list[ast.stmt]:
    """An import for each name that `tree` imports at any depth, and then the rest of it."""
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise OutsidePlanError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(tree, ast.Raise):
        raise OutsidePlanError("it raises an error by itself")
    plain = _Simplifier()
    rest = cast("ast.stmt", plain.visit(tree))
    statements = [*plain.imports, *([] if isinstance(rest, ast.Pass) else [rest])]
    for node in (node for statement in statements for node in ast.walk(statement)):
        if not isinstance(node, _ALLOWED):
            raise OutsidePlanError(UNSUPPORTED)
        if name := next((name for name in _reached(node) if not is_plain_attribute(name)), None):
            raise OutsidePlanError(f"it reaches into `{name[:40]}`")
    return statements


def _reached(node: ast.AST) -> list[str]:
    match node:
        case ast.Attribute(attr=name) | ast.alias(name) | ast.ImportFrom(str(name)):
            return [] if name == "__future__" else name.split(".")
    return []


class _Simplifier(ast.NodeTransformer):
    """Brings what has to be vetted into the open, and drops the reporter's own words."""

    def __init__(self) -> None:
        self.imports: list[ast.stmt] = []

    def visit(self, node: ast.AST) -> ast.AST:
        match self.generic_visit(node):
            case ast.Import(names):
                self.imports += (ast.Import([name]) for name in names)
                return ast.Pass()
            case ast.ImportFrom(module, names, level):
                self.imports += (ast.ImportFrom(module, [name], level) for name in names)
                return ast.Pass()
            case ast.Assert(test):
                return ast.Assert(test, None)
            # Only ASCII: Python reads some other letters as the ASCII ones that they look like.
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))], []) if (
                name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
            ):
                return ast.Attribute(owner, name, ast.Load())
        return node
