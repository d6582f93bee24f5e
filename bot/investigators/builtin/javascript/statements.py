"""Turns parsed statements into a plan's nodes. What is not listed here is refused."""

import re
from collections.abc import Callable, Iterator

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.assertions import as_assert
from bot.investigators.builtin.javascript.expressions import Expressions, assignable
from bot.investigators.builtin.javascript.syntax import OutsidePlanError, Syntax

MAX_DEPTH = 80  # Of the parse tree. A method call in a chain takes two levels.
_ONLY_TYPES = ("interface_declaration", "type_alias_declaration", "ambient_declaration")
_NOTHING = (*_ONLY_TYPES, "empty_statement", "hash_bang_line", "function_signature")
_JUMPS = ("return_statement", "throw_statement", "break_statement", "continue_statement")


def convert(syntax: Syntax) -> list[n.Stmt]:
    """One quoted statement as any number of a plan's. Raises `OutsidePlanError`."""
    if syntax.has_error:
        raise OutsidePlanError("it could not be parsed")
    level = [syntax]
    for _ in range(MAX_DEPTH):
        level = [child for part in level for child in part.named_children]
    if level:
        raise OutsidePlanError(f"it is nested more than {MAX_DEPTH} levels deep")
    return _Statements().top(syntax)


def variable_for(module: str) -> str:
    """What a module is usually called in code: "left-pad" is `leftPad`."""
    last = re.sub(r"\.[cm]?js$", "", module).rpartition("/")[2]
    words: list[str] = re.findall(r"[A-Za-z][A-Za-z0-9]{0,30}", last)
    first, *rest = words[:3] or ["library"]
    return first + "".join(word.capitalize() for word in rest)


class _Statements:
    def __init__(self) -> None:
        self._values = Expressions(self._block, self._required)
        self._modules: dict[str, str] = {}
        self._forms: dict[str, Callable[[Syntax], n.Stmt]] = {
            **dict.fromkeys(_JUMPS, self._jump),
            **dict.fromkeys(("for_statement", "while_statement"), self._loop),
            "expression_statement": lambda syntax: n.Evaluate(as_assert(self._only(syntax))),
            "function_declaration": self._definition,
            "class_declaration": self._definition,
            "if_statement": self._if,
            "for_in_statement": self._for_each,
            "try_statement": self._try,
        }

    def top(self, syntax: Syntax) -> list[n.Stmt]:
        if syntax.type == "import_statement":
            return [] if s.has_token(syntax, "type") else list(_imports(syntax))
        if syntax.type in _JUMPS:
            raise s.unsupported(syntax)
        own = [new for node in self._convert(syntax) for new in self._as_imports(node) or [node]]
        used = {part for node in own for part in n.walk(node) if isinstance(part, n.Name)}
        hoisted = (n.Import(k, module) for k, module in self._modules.items() if n.Name(k) in used)
        return [*hoisted, *own]

    def _required(self, module: str) -> n.Name:
        name = f"{variable_for(module)}Module"
        self._modules[name] = module
        return n.Name(name)

    def _as_imports(self, node: n.Stmt) -> list[n.Stmt]:
        """A declaration that only takes things from `require`, as imports."""
        match node:
            case n.Declare(_, target, n.Expr() as value) | n.Evaluate(n.Binary(target, "=", value)):
                root, *path = n.dotted(value) or [""]
            case _:
                return []
        if root not in self._modules or path[1:]:
            return []
        if isinstance(target, n.Name):
            return [n.Import(target.name, self._modules[root], tuple(path))]
        found: list[n.Stmt] = []
        for entry in target.entries if isinstance(target, n.Object) and not path else ():
            match entry:
                case n.Property(str(key), n.Name(name)):
                    found.append(n.Import(name, self._modules[root], (key,)))
                case _:
                    return []
        return found

    def _convert(self, syntax: Syntax) -> list[n.Stmt]:
        if syntax.type in _NOTHING:
            return []
        if syntax.type in ("lexical_declaration", "variable_declaration"):
            keyword, values = syntax.children[0].type, self._values
            return [
                n.Declare(keyword, values.field(part, "name"), values.optional(part, "value"))
                for part in s.parts(syntax)
            ]
        if syntax.type == "export_statement":
            return self._convert(s.field(syntax, "declaration"))
        if syntax.type not in self._forms:
            raise s.unsupported(syntax)
        return [self._forms[syntax.type](syntax)]

    def _block(self, syntax: Syntax) -> n.Body:
        inner = s.parts(syntax) if syntax.type == "statement_block" else [syntax]
        return tuple(node for part in inner for node in self._convert(part))

    def _only(self, syntax: Syntax) -> n.Expr:
        return self._values.convert(s.parts(syntax)[0])

    def _definition(self, syntax: Syntax) -> n.Declare:
        name = s.name(s.field(syntax, "name"))
        if syntax.type == "class_declaration":
            return n.Declare("class", name, self._values.class_(syntax))
        return n.Declare("function", name, self._values.function(syntax))

    def _jump(self, syntax: Syntax) -> n.Jump:
        return n.Jump(syntax.children[0].type, self._only(syntax) if s.parts(syntax) else None)

    def _if(self, syntax: Syntax) -> n.If:
        other = syntax.child_by_field_name("alternative")
        return n.If(
            self._values.field(syntax, "condition"),
            self._block(s.field(syntax, "consequence")),
            self._block(s.parts(other)[0]) if other else (),
        )

    def _for_each(self, syntax: Syntax) -> n.ForEach:
        if s.has_token(syntax, "await"):
            raise s.unsupported(syntax)
        return n.ForEach(
            n.Declare("let", assignable(self._values.field(syntax, "left")), None),
            s.field(syntax, "operator").type,
            self._values.field(syntax, "right"),
            self._block(s.field(syntax, "body")),
        )

    def _loop(self, syntax: Syntax) -> n.Loop:
        initializer = syntax.child_by_field_name("initializer")
        starts = self._convert(initializer) if initializer else []
        if starts[1:]:
            raise s.unsupported(syntax)
        test = s.field(syntax, "condition")
        return n.Loop(
            next(iter(starts), None),
            self._only(test) if test.type == "expression_statement" else self._values.convert(test),
            self._values.optional(syntax, "increment"),
            self._block(s.field(syntax, "body")),
        )

    def _try(self, syntax: Syntax) -> n.Try:
        if syntax.child_by_field_name("finalizer"):
            raise s.unsupported(syntax)
        handler = s.field(syntax, "handler")
        caught = handler.child_by_field_name("parameter")
        return n.Try(
            self._block(s.field(syntax, "body")),
            s.name(caught) if caught else n.Name("ignored"),
            self._block(s.field(handler, "body")),
        )


def _imports(syntax: Syntax) -> Iterator[n.Import]:
    clause = s.parts(syntax)[0]
    if clause.type == "import_require_clause":
        yield n.Import(s.name(s.parts(clause)[0]).name, s.string(s.field(clause, "source")))
        return
    if clause.type != "import_clause":
        raise OutsidePlanError("it imports a module only for its effects")
    module = s.string(s.field(syntax, "source"))
    for part in s.parts(clause):
        if part.type == "identifier":
            yield n.Import(s.name(part).name, module, ("default",))
        elif part.type == "namespace_import":
            yield n.Import(s.name(s.parts(part)[0]).name, module)
        else:
            for item in (item for item in s.parts(part) if not s.has_token(item, "type")):
                taken = s.field(item, "name")
                alias = s.name(item.child_by_field_name("alias") or taken)
                yield n.Import(alias.name, module, (s.readable(s.name(taken).name),))
