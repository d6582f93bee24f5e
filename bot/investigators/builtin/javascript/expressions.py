"""Turns parsed expressions into a plan's nodes. What is not listed here is refused."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.syntax import OutsidePlanError, Syntax

_TYPED = ("as_expression", "satisfies_expression", "non_null_expression")
_SIMPLE: dict[str, Callable[[Syntax], n.Expr]] = {
    "identifier": s.name,
    "shorthand_property_identifier_pattern": s.name,
    "undefined": s.name,
    "this": s.name,
    "super": s.name,
    "number": s.number,
    "regex": s.regex,
    "string": lambda syntax: n.Constant(s.string(syntax)),
    "true": lambda _: n.Constant(True),
    "false": lambda _: n.Constant(False),
    "null": lambda _: n.Constant(None),
}


class Expressions:
    """`body` converts a function's block. `required` names the module of a `require` call."""

    def __init__(self, body: Callable[[Syntax], n.Body], required: Callable[[str], n.Name]) -> None:
        self._body = body
        self._required = required
        self._forms: dict[str, Callable[[Syntax], n.Expr]] = {
            **_SIMPLE,
            **dict.fromkeys((*_TYPED, "parenthesized_expression"), self._first),
            **dict.fromkeys(("array", "array_pattern"), self._array),
            **dict.fromkeys(("object", "object_pattern"), self._object),
            **dict.fromkeys(("spread_element", "rest_pattern"), lambda x: n.Spread(self._first(x))),
            **dict.fromkeys(("arrow_function", "function_expression"), self.function),
            **dict.fromkeys(("call_expression", "new_expression"), self._call),
            **dict.fromkeys(("unary_expression", "update_expression"), self._unary),
            **dict.fromkeys(("binary_expression", "augmented_assignment_expression"), self._binary),
            **dict.fromkeys(("assignment_expression", "assignment_pattern"), self._binary),
            **dict.fromkeys(("required_parameter", "optional_parameter"), self._parameter),
            "type_assertion": lambda syntax: self.convert(s.parts(syntax)[-1]),
            "await_expression": lambda syntax: n.Unary("await", self._first(syntax)),
            "template_string": self._template,
            "member_expression": self._member,
            "subscript_expression": self._subscript,
            "ternary_expression": self._conditional,
            "class": self.class_,
        }

    def convert(self, syntax: Syntax) -> n.Expr:
        if syntax.type not in self._forms:
            raise s.unsupported(syntax)
        return self._forms[syntax.type](syntax)

    def field(self, syntax: Syntax, name: str) -> n.Expr:
        return self.convert(s.field(syntax, name))

    def optional(self, syntax: Syntax, name: str) -> n.Expr | None:
        child = syntax.child_by_field_name(name)
        return self.convert(child) if child else None

    def function(self, syntax: Syntax) -> n.Function:
        if s.has_token(syntax, "*"):
            raise OutsidePlanError("it defines a generator")
        only = syntax.child_by_field_name("parameter")
        listed = [only] if only else s.parts(s.field(syntax, "parameters"))
        body = s.field(syntax, "body")
        return n.Function(
            tuple(map(self.convert, listed)),
            self._body(body) if body.type == "statement_block" else self.convert(body),
            is_async=s.has_token(syntax, "async"),
            is_arrow=syntax.type == "arrow_function",
        )

    def class_(self, syntax: Syntax) -> n.Class:
        if s.has_token(syntax, "decorator"):
            raise OutsidePlanError("it has a decorator")
        heritage = (
            c for part in s.parts(syntax) if part.type == "class_heritage" for c in s.parts(part)
        )
        base = next((self.field(c, "value") for c in heritage if c.type == "extends_clause"), None)
        return n.Class(base, tuple(map(self._class_member, s.parts(s.field(syntax, "body")))))

    def _class_member(self, syntax: Syntax) -> n.Property | n.Method:
        if syntax.type == "method_definition":
            return self._method(syntax)
        if syntax.type != "public_field_definition" or s.has_token(syntax, "decorator"):
            raise s.unsupported(syntax)
        value = self.optional(syntax, "value") or n.Name("undefined")
        return n.Property(self._key(s.field(syntax, "name")), value, s.has_token(syntax, "static"))

    def _method(self, syntax: Syntax) -> n.Method:
        modifiers = tuple(word for word in ("static", "get", "set") if s.has_token(syntax, word))
        return n.Method(self._key(s.field(syntax, "name")), self.function(syntax), modifiers)

    def _parameter(self, syntax: Syntax) -> n.Expr:
        if any(s.has_token(syntax, t) for t in ("accessibility_modifier", "readonly", "decorator")):
            raise OutsidePlanError("it has a parameter that only TypeScript can compile")
        target, default = self.field(syntax, "pattern"), self.optional(syntax, "value")
        return n.Binary(target, "=", default) if default else target

    def _first(self, syntax: Syntax) -> n.Expr:
        if not (inner := s.parts(syntax)):
            raise s.unsupported(syntax)
        return self.convert(inner[0])

    def _array(self, syntax: Syntax) -> n.Array:
        tokens = [child.type for child in syntax.children if child.type != "comment"]
        if any(a in "[," and b == "," for a, b in pairwise(tokens)):
            raise OutsidePlanError("it has an array with a hole")
        return n.Array(tuple(map(self.convert, s.parts(syntax))))

    def _object(self, syntax: Syntax) -> n.Object:
        return n.Object(tuple(map(self._entry, s.parts(syntax))))

    def _entry(self, syntax: Syntax) -> n.Property | n.Method | n.Spread:
        match syntax.type:
            case "pair":
                return n.Property(self._key(s.field(syntax, "key")), self.field(syntax, "value"))
            case "shorthand_property_identifier":
                return n.Property(s.text_of(syntax), s.name(syntax))
            case "shorthand_property_identifier_pattern":
                return n.Property(s.readable(s.text_of(syntax)), s.name(syntax))
            case "object_assignment_pattern":
                key = s.readable(s.name(s.field(syntax, "left")).name)
                return n.Property(key, self._binary(syntax))
            case "pair_pattern":
                taken = self._key(s.field(syntax, "key"))
                if not isinstance(taken, str):
                    raise OutsidePlanError("it computes the name of a property")
                return n.Property(s.readable(taken), self.field(syntax, "value"))
            case "method_definition":
                return self._method(syntax)
            case "spread_element" | "rest_pattern":
                return n.Spread(self._first(syntax))
        raise s.unsupported(syntax)

    def _key(self, syntax: Syntax) -> str | n.Expr:
        match syntax.type:
            case "property_identifier" if "\\" not in s.text_of(syntax):
                return s.text_of(syntax)
            case "string":
                return s.string(syntax)
            case "number":
                return str(s.number(syntax).value)
            case "computed_property_name":
                return self._first(syntax)
        raise s.unsupported(syntax)

    def _member(self, syntax: Syntax) -> n.Member:
        key = s.readable(str(self._key(s.field(syntax, "property"))))
        return n.Member(self.field(syntax, "object"), key, s.has_token(syntax, "optional_chain"))

    def _subscript(self, syntax: Syntax) -> n.Member:
        owner, is_optional = self.field(syntax, "object"), s.has_token(syntax, "optional_chain")
        match self.field(syntax, "index"):
            case n.Constant(str(key)):
                return n.Member(owner, s.readable(key), is_optional)
            case n.Constant(int(index)) if not isinstance(index, bool):
                return n.Member(owner, index, is_optional)
        raise OutsidePlanError("it computes the name of a property")

    def _call(self, syntax: Syntax) -> n.Expr:
        is_new = syntax.type == "new_expression"
        callee = s.field(syntax, "constructor" if is_new else "function")
        given = syntax.child_by_field_name("arguments")
        if given and given.type == "template_string":
            if "\\" in s.text_of(given):  # A tag can see how a character was written.
                raise s.unsupported(given)
            return n.Template(self._template(given).parts, self.convert(callee))
        arguments = tuple(map(self.convert, s.parts(given))) if given else ()
        match s.text_of(callee), arguments:
            case "require", (n.Constant(str(module)),):
                return self._required(module)
            case "import", _:
                raise OutsidePlanError("it uses `import()`")
        form: Literal["plain", "optional"] = "optional" if s.has_token(syntax, "?.") else "plain"
        return n.Call(self.convert(callee), arguments, "new" if is_new else form)

    def _template(self, syntax: Syntax) -> n.Template:
        source, start = syntax.text or b"", 1
        found: list[str | n.Expr] = []
        for hole in (c for c in syntax.children if c.type == "template_substitution"):
            before = source[start : hole.start_byte - syntax.start_byte]
            found += [s.unescaped(before.decode(errors="replace")), self._first(hole)]
            start = hole.end_byte - syntax.start_byte
        return n.Template((*found, s.unescaped(source[start:-1].decode(errors="replace"))))

    def _unary(self, syntax: Syntax) -> n.Unary:
        operator, operand = s.field(syntax, "operator"), s.field(syntax, "argument")
        is_postfix = operator.start_byte > operand.start_byte
        return n.Unary(operator.type, self.convert(operand), is_postfix)

    def _binary(self, syntax: Syntax) -> n.Binary:
        token = syntax.child_by_field_name("operator")
        left = self.field(syntax, "left")
        if token is None:
            assignable(left)
        return n.Binary(left, token.type if token else "=", self.field(syntax, "right"))

    def _conditional(self, syntax: Syntax) -> n.Conditional:
        names = ("condition", "consequence", "alternative")
        return n.Conditional(*(self.field(syntax, name) for name in names))


def assignable(target: n.Expr) -> n.Expr:
    """An object on the left of `=` reads its keys, even if the parser took it for a literal."""
    for part in n.walk(target) if isinstance(target, n.Object | n.Array) else ():
        if isinstance(part, n.Property):
            if not isinstance(part.key, str):
                raise OutsidePlanError("it computes the name of a property")
            s.readable(part.key)
    return target
