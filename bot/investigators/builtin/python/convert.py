"""Reads Python's syntax tree into plan nodes, and refuses whatever has no node."""

import ast
from collections.abc import Iterable, Mapping

from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python.policy import is_plain_attribute

MAX_DEPTH = 60
_OPERATORS: Mapping[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.MatMult: "@",
    ast.Div: "/",
    ast.Mod: "%",
    ast.FloorDiv: "//",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.BitAnd: "&",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not ",
    ast.UAdd: "+",
    ast.USub: "-",
    ast.Invert: "~",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
_BRACKETS: Mapping[type[ast.AST], n.Brackets] = {
    ast.Tuple: "()",
    ast.List: "[]",
    ast.Set: "{}",
    ast.GeneratorExp: "()",
    ast.ListComp: "[]",
    ast.SetComp: "{}",
}
_BARE: Mapping[type[ast.AST], n.Keyword] = {
    ast.Pass: n.Keyword("pass"),
    ast.Break: n.Keyword("break"),
    ast.Continue: n.Keyword("continue"),
}


class OutsidePlanError(Exception):
    """Its message completes the sentence "It was left out, since ..."."""


def convert(tree: ast.stmt) -> list[n.Stmt]:
    """One node, or for an import, one for each name."""
    pending: list[tuple[ast.AST, int]] = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise OutsidePlanError(f"it is nested more than {MAX_DEPTH} deep")
        pending += ((child, depth + 1) for child in ast.iter_child_nodes(node))
    match tree:
        case ast.Import(names):
            return [n.Import(_module(name.name), alias=name.asname) for name in names]
        case ast.ImportFrom(module, names, level):
            start = _module("." * level + (module or ""))
            return [n.Import(start, _attribute(name.name), name.asname) for name in names]
        case ast.Raise():
            raise OutsidePlanError("it raises an error by itself")
    return [_statement(tree)]


def _statement(tree: ast.stmt) -> n.Stmt:
    match tree:
        case ast.Expr(value):
            return n.Evaluate(expression(value))
        case ast.Assign(targets, value):
            return n.Assign(_all(targets), expression(value))
        case ast.AugAssign(target, op, value):
            return n.Assign(_all([target]), expression(value), f"{_OPERATORS[type(op)]}=")
        case ast.AnnAssign(target, annotation, maybe):
            return n.Assign(_all([target]), _maybe(maybe), annotation=expression(annotation))
        case ast.Assert(test):
            return n.Keyword("assert", expression(test))
        case ast.Return(maybe):
            return n.Keyword("return", _maybe(maybe))
        case ast.Raise(maybe):
            return n.Keyword("raise", _maybe(maybe))
        case ast.Delete([target]):
            return n.Keyword("del", expression(target))
    return _BARE.get(type(tree)) or _compound(tree)


def _compound(tree: ast.stmt) -> n.Stmt:
    match tree:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return n.Function(
                tree.name,
                _parameters(tree.args),
                _body(tree.body),
                _all(tree.decorator_list),
                _maybe(tree.returns),
                isinstance(tree, ast.AsyncFunctionDef),
            )
        case ast.ClassDef(name, bases, keywords, body, decorators):
            return n.Class(name, _arguments(bases, keywords), _body(body), _all(decorators))
        case ast.If(test, body, otherwise):
            return n.If(expression(test), _body(body), _body(otherwise))
        case ast.For(target, source, body, []):
            return n.For(expression(target), expression(source), _body(body))
        case ast.With([first, *rest], body):
            inner = (_compound(ast.With(rest, body)),) if rest else _body(body)
            return n.With(expression(first.context_expr), _maybe(first.optional_vars), inner)
    raise _unknown(tree)


def expression(tree: ast.expr) -> n.Expr:
    match tree:
        case ast.Constant(value):
            return n.Constant(value)
        case ast.Name(name):
            return n.Name(name)
        case ast.Attribute(owner, name):
            return n.Attribute(expression(owner), _attribute(name))
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))], []) if _is_name(name):
            return n.Attribute(expression(owner), _attribute(name))
        case ast.Call(callee, arguments, keywords):
            return n.Call(expression(callee), _arguments(arguments, keywords))
        case ast.Subscript(owner, index):
            return n.Item(expression(owner), expression(index))
        case ast.Slice(lower, upper, step):
            return n.Slice(tuple(map(_maybe, (lower, upper, step) if step else (lower, upper))))
        case ast.Lambda(parameters, body):
            return n.Lambda(_parameters(parameters), expression(body))
        case ast.JoinedStr(parts):
            return n.Format(tuple(map(_format_part, parts)))
    return _operation(tree)


def _operation(tree: ast.expr) -> n.Expr:
    match tree:
        case ast.UnaryOp(unary, operand):
            return n.Unary(_OPERATORS[type(unary)], expression(operand))
        case ast.BinOp(left, op, right):
            return n.Operation(_all([left, right]), (_OPERATORS[type(op)],))
        case ast.BoolOp(word, operands):
            return n.Operation(_all(operands), (_OPERATORS[type(word)],) * (len(operands) - 1))
        case ast.Compare(left, ops, others):
            return n.Operation(_all([left, *others]), tuple(_OPERATORS[type(o)] for o in ops))
        case ast.IfExp(test, then, otherwise):
            return n.Conditional(*_all([then, test, otherwise]))
        case ast.Await(value):
            return n.Unary("await ", expression(value))
        case ast.Yield(ast.expr() as value):
            return n.Unary("yield ", expression(value))
        case ast.Starred(value):
            return n.Labelled("*", expression(value))
    return _collection(tree)


def _collection(tree: ast.expr) -> n.Expr:
    match tree:
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return n.Collection(_BRACKETS[type(tree)], _all(items))
        case ast.Dict(keys, values):
            return n.Collection("{}", tuple(map(_entry, keys, values)))
        case ast.GeneratorExp(item, parts) | ast.ListComp(item, parts) | ast.SetComp(item, parts):
            return n.Comprehension(_BRACKETS[type(tree)], expression(item), _clauses(parts))
        case ast.DictComp(key, value, parts):
            return n.Comprehension("{}", _entry(key, value), _clauses(parts))
    raise _unknown(tree)


def _entry(key: ast.expr | None, value: ast.expr) -> n.Expr:
    return n.Pair(*_all([key, value])) if key else n.Labelled("**", expression(value))


def _clauses(parts: list[ast.comprehension]) -> tuple[n.Clause, ...]:
    if any(part.is_async for part in parts):
        raise OutsidePlanError("it has an `async for`")
    return tuple(n.Clause(expression(p.target), expression(p.iter), _all(p.ifs)) for p in parts)


def _format_part(tree: ast.expr) -> str | n.Field:
    match tree:
        case ast.Constant(str(text)):
            return text
        case ast.FormattedValue(value, code, specification):
            conversion = f"!{chr(code)}" if code > 0 else ""
            match specification:
                case None:
                    return n.Field(expression(value), conversion)
                case ast.JoinedStr([ast.Constant(str(text))]) if not set(text) & set("{}"):
                    return n.Field(expression(value), conversion, f":{text}")
    raise _unknown(tree)


def _arguments(plain: list[ast.expr], keywords: list[ast.keyword]) -> tuple[n.Expr, ...]:
    named = (n.Labelled(f"{k.arg}=" if k.arg else "**", expression(k.value)) for k in keywords)
    return (*_all(plain), *named)


def _parameters(tree: ast.arguments) -> tuple[n.Parameter, ...]:
    def one(arg: ast.arg, default: ast.expr | None = None, stars: str = "") -> n.Parameter:
        return n.Parameter(stars + arg.arg, _maybe(arg.annotation), _maybe(default))

    positional = tree.posonlyargs + tree.args
    defaults = [None] * (len(positional) - len(tree.defaults)) + tree.defaults
    found = list(map(one, positional, defaults))
    if tree.posonlyargs:
        found.insert(len(tree.posonlyargs), n.Parameter("/"))
    if tree.vararg or tree.kwonlyargs:
        found.append(one(tree.vararg, stars="*") if tree.vararg else n.Parameter("*"))
    found += map(one, tree.kwonlyargs, tree.kw_defaults)
    return (*found, one(tree.kwarg, stars="**")) if tree.kwarg else tuple(found)


def _body(trees: list[ast.stmt]) -> tuple[n.Stmt, ...]:
    return tuple(map(_statement, trees))


def _all(trees: Iterable[ast.expr]) -> tuple[n.Expr, ...]:
    return tuple(map(expression, trees))


def _maybe(tree: ast.expr | None) -> n.Expr | None:
    return expression(tree) if tree else None


def _attribute(name: str) -> str:
    if not is_plain_attribute(name):
        raise OutsidePlanError(f"it reaches into `{name[:40]}`")
    return name


def _module(name: str) -> str:
    return ".".join(map(_attribute, name.split(".")))


def _is_name(text: str) -> bool:
    """Only ASCII: Python reads some other letters as the ASCII ones that they look like."""
    return text.isascii() and text.isidentifier()


def _unknown(tree: ast.AST) -> OutsidePlanError:
    return OutsidePlanError(f"a plan has no `{type(tree).__name__}`")
