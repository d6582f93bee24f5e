"""Restates the checks of Jest, vitest, Chai, AVA and tape as calls of `node:assert`."""

from bot.investigators.builtin.javascript import nodes as n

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
_VALUES: dict[str, n.Expr] = {
    **dict.fromkeys(("toBeNull", "null"), n.Constant(None)),
    **dict.fromkeys(("toBeUndefined", "undefined"), n.Name("undefined")),
    **dict.fromkeys(("toBeNaN", "NaN"), n.Name("NaN")),
    "true": n.Constant(True),
    "false": n.Constant(False),
}
_LINKS = frozenset({"to", "be", "not", "deep", "have"})


def as_assert(value: n.Expr) -> n.Expr:
    """`value` itself, unless it is a check that has a counterpart."""
    callee, given = (value.callee, value.arguments) if isinstance(value, n.Call) else (value, ())
    match n.dotted(callee), given:
        case ("t", word), (actual, wanted, *_) if word in _COMPARISONS:
            return n.call(f"assert.{_COMPARISONS[word]}", actual, wanted)
        case ("console", "assert") | ("t", "ok" | "truthy"), (actual, *_):
            return n.call("assert.ok", actual)
    words = []
    while isinstance(callee, n.Member):
        words.append(str(callee.key))
        callee = callee.owner
    match callee, words:
        case n.Call(n.Name("expect"), (actual,)), [word, *links] if _LINKS.issuperset(links):
            if check := _check(
                "eql" if "deep" in links and word == "equal" else word, actual, given
            ):
                name, *arguments = check
                return n.call(f"assert.{_OPPOSITES[name] if 'not' in links else name}", *arguments)
    return value


def _check(
    word: str, actual: n.Expr, given: tuple[n.Expr, ...]
) -> tuple[str, *tuple[n.Expr, ...]] | None:
    match word, given:
        case _, (wanted,) if word in _COMPARISONS:
            return _COMPARISONS[word], actual, wanted
        case _, () if word in _VALUES:
            return "strictEqual", actual, _VALUES[word]
        case "toBeTruthy" | "toBeFalsy", ():
            return "strictEqual", n.call("Boolean", actual), n.Constant(word == "toBeTruthy")
        case "toHaveLength" | "lengthOf", (length,):
            return "strictEqual", n.Member(actual, "length"), length
        case "toContain", (part,):
            return "strictEqual", n.Call(n.Member(actual, "includes"), (part,)), n.Constant(True)
        case "toMatch" | "match", (n.Regex() as pattern,):
            return "match", actual, pattern
        case "toThrow" | "toThrowError" | "throw", ():
            return "throws", actual
    return None
