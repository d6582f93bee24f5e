"""Restates the checks of Jest, vitest, Chai, AVA and tape as calls of `node:assert`."""

from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.printer import Printer
from bot.investigators.builtin.javascript.syntax import Syntax

# Each function of `assert`, and the one that says the opposite.
_OPPOSITES = {
    "strictEqual": "notStrictEqual",
    "deepStrictEqual": "notDeepStrictEqual",
    "match": "doesNotMatch",
    "throws": "doesNotThrow",
}
_COMPARISONS = {
    **dict.fromkeys(("toBe", "equal", "equals", "eq", "is", "strictEqual"), "strictEqual"),
    **dict.fromkeys(("toEqual", "toStrictEqual", "eql", "deepEqual", "same"), "deepStrictEqual"),
}
_VALUES = {"toBeNull": "null", "toBeUndefined": "undefined", "toBeNaN": "NaN"}
_LINKS = frozenset({"to", "be", "not", "deep", "have"})


class RestatingPrinter(Printer):
    def text(self, syntax: Syntax) -> str:
        check = self._as_assert(s.bare(syntax)) if syntax.type == "expression_statement" else None
        return f"assert.{check[0]}({', '.join(check[1:])});" if check else super().text(syntax)

    def _as_assert(self, value: Syntax) -> tuple[str, ...] | None:
        """The function of `assert` and its arguments, if `value` is a check that has such."""
        callee, given = s.call_of(value) or (value, [])
        match s.dotted(callee), given:
            case ("t", word), [actual, wanted, *_] if word in _COMPARISONS:
                return _COMPARISONS[word], self.text(actual), self.text(wanted)
            case ("console", "assert") | ("t", "ok" | "truthy"), [actual, *_]:
                return "ok", self.text(actual)
        words = []
        while callee.type == "member_expression":
            words.append(s.text_of(s.field(callee, "property")))
            callee = s.field(callee, "object")
        match s.call_of(callee), words:
            case (start, [actual]), [word, *links] if s.text_of(start) == "expect":
                word = "eql" if "deep" in links and word == "equal" else word
                check = _check(word, self.text(actual), [*map(self.text, given)])
                if check and _LINKS.issuperset(links):
                    return (_OPPOSITES[check[0]], *check[1:]) if "not" in links else check
        return None


def _check(word: str, actual: str, given: list[str]) -> tuple[str, ...] | None:
    match word, given:
        case _, [wanted] if word in _COMPARISONS:
            return _COMPARISONS[word], actual, wanted
        case _, [] if word in (*_VALUES, *_VALUES.values(), "true", "false"):
            return "strictEqual", actual, _VALUES.get(word, word)
        case "toBeTruthy" | "toBeFalsy", []:
            return "strictEqual", f"Boolean({actual})", str(word == "toBeTruthy").lower()
        case "toHaveLength" | "lengthOf", [length]:
            return "strictEqual", f"({actual}).length", length
        case "toContain", [part]:
            return "strictEqual", f"({actual}).includes({part})", "true"
        case "toMatch" | "match", [pattern] if pattern.startswith("/"):
            return "match", actual, pattern
        case "toThrow" | "toThrowError" | "throw", []:
            return "throws", actual
    return None
