"""Tells a test that looks at a page from one that plants the symptom there.

A script of the test's may read the page, scroll, focus, and store what a user's browser would.
What is not listed here counts against it.
"""

import re
from collections.abc import Iterator

from pydantic import BaseModel, ValidationError
from tree_sitter import Node

from bot.workspace.languages.javascript.grammar import GRAMMARS

_READING = re.compile(
    r"(get|has|is|query)[A-Z]\w*|to(String|Fixed|JSON|(Lower|Upper)Case|Sorted|Reversed)"
    r"|closest|matches|matchMedia|contains|containsNode|intersectsNode|checkVisibility|item"
    r"|elements?FromPoint|compareDocumentPosition|cloneContents|createTreeWalker|nextNode|supports"
    r"|read|readText|text|json|fetch|get|has|setItem|removeItem|key|stringify|parse|now"
    r"|scroll(To|By|IntoView)?|focus|blur|requestAnimationFrame|setTimeout|then|catch|all|resolve"
    r"|map|flatMap|flat|filter|find(Last)?(Index)?|some|every|forEach|reduce|from|at|slice|concat"
    r"|push|sort|join|includes|indexOf|keys|values|entries|fromEntries|split|trim(Start|End)?"
    r"|startsWith|endsWith|match|matchAll|test|substring|replaceAll|replace|repeat"
    r"|abs|min|max|round|floor|ceil|hypot|pow|sqrt|parseInt|parseFloat|String|Number|Boolean"
    r"|Promise|Set|Map|URL|URLSearchParams|Date|RegExp"
)
_SETTABLE = ("scrollTop", "scrollLeft")
# Each of these can change the page while only a listed name is called.
_FORBIDDEN = re.compile(
    r"\b(eval|Function|console|Reflect|constructor|prototype|__proto__)\b"
    r"|\b(classList|location)\s*\??\.\s*replace\b|\bsetTimeout\s*\(\s*['\"`]"
)
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression", "update_expression")
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_RULE = "so it could plant the symptom. A test may only do what a user can, and read the page"
_WHAT = {
    "fulfill": "answers one of the application's requests itself",
    "goto": "opens a page of its own",
}


class _Intrusion(BaseModel):
    method: str
    script: str | None = None


def objection(records: str) -> str | None:
    """Why a run is void, from what `meddling.cjs` recorded of it."""
    for line in dict.fromkeys(records.splitlines()):
        try:
            call = _Intrusion.model_validate_json(line)
        except ValidationError:
            return "the test's scripts could not be read"
        if call.script is None:
            return f"the test {_WHAT.get(call.method, f'calls `{call.method}`')}, {_RULE}"
        if change := next(changes_in(call.script), None):
            return f"the test's script has `{' '.join(change.split())[:80]}`, {_RULE}"
    return None


def changes_in(script: str) -> Iterator[str]:
    """The parts of a script that may do more than read."""
    yield from (found[0] for found in _FORBIDDEN.finditer(script))
    nodes = [*_below(GRAMMARS[".js"].parse(script))]
    own = {name for node in nodes for name in _functions_named_by(node)}
    variables = {_text(node.children[0]) for node in nodes if node.type == "variable_declarator"}
    for node in nodes:
        first = node.named_children[0] if node.named_children else node
        if node.type in ("call_expression", "new_expression"):
            is_safe = _text(first) in own or _reads(first)
        elif node.type in _ASSIGNMENTS:
            is_safe = _text(first) in variables or _name(first) in _SETTABLE
        else:
            is_safe = not (node.is_error or node.type == "delete")
        if not is_safe:
            yield _text(node.parent if node.type == "delete" and node.parent else node)


def _functions_named_by(node: Node) -> Iterator[str]:
    """Those that the script defines, and those with which a promise of its own is settled."""
    name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    if name and (node.type in _FUNCTIONS or (value and value.type in _FUNCTIONS)):
        yield _text(name)
    if found := node.type == "new_expression" and re.match(r"new Promise\W+(\w+)", _text(node)):
        yield found[1]


def _reads(callee: Node) -> bool:
    while callee.type == "parenthesized_expression":
        callee = callee.named_children[0]
    return callee.type in _FUNCTIONS or bool(_READING.fullmatch(_name(callee)))


def _name(node: Node) -> str:
    return _text(node.child_by_field_name("property") or node)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _below(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)
