"""Tells a test that looks at a page from one that plants the symptom there.

A script of the test's may read the page, scroll, focus, and store what a user's browser would.
What is not listed here counts against it.
"""

import re
from collections.abc import Collection, Iterator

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
    r"|join|includes|indexOf|keys|values|entries|fromEntries|split|trim(Start|End)?"
    r"|startsWith|endsWith|match|matchAll|test|substring|replaceAll|replace|repeat"
    r"|abs|min|max|round|floor|ceil|hypot|pow|sqrt|parseInt|parseFloat|String|Number|Boolean"
    r"|Promise|Set|Map|URL|URLSearchParams|Date|RegExp|DOMMatrix(ReadOnly)?|createRange|measureText"
    r"|charAt|charCodeAt|pad(Start|End)|lastIndexOf|localeCompare|exec|normalize|sign|trunc|escape"
    r"|to(Locale\w*|ISO)String|(en|de)codeURI(Component)?|clearTimeout|namedItem|blob|arrayBuffer"
)
# These change what they are called on, which must therefore be the script's own.
_CHANGING = re.compile(
    r"push|pop|shift|unshift|sort|reverse|add|set|selectNode(Contents)?|set(Start|End)"
)
_MAKING = re.compile(
    r"Set|Map|createRange|map|flatMap|flat|filter|from|slice|concat|split|keys|values|entries"
)
_STORAGE = re.compile(r"(window\.)?(local|session)Storage\.clear|document\.cookie")
_SETTABLE = ("scrollTop", "scrollLeft")
# Each of these can change the page while only a listed name is called.
_FORBIDDEN = re.compile(r"\b(classList|location)\s*\??\.\s*replace\b|\bsetTimeout\s*\(\s*['\"`]")
_FORBIDDEN_NAMES = {
    "eval",
    "Function",
    "console",
    "Reflect",
    "constructor",
    "prototype",
    "__proto__",
}
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression", "update_expression")
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_RULE = "so it could plant the symptom. A test may only do what a user can, and read the page"
_WHAT = {
    "fulfill": "answers one of the application's requests itself",
    "abort": "keeps one of the application's own files from the page",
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
    declared = [node for node in nodes if node.type == "variable_declarator"]
    variables = {_text(node.children[0]) for node in declared}
    variables |= {name for node in nodes for name in _parameters_of(node)}
    made = {_text(node.children[0]) for node in declared if _is_made(node.children[-1], ())}
    for node in nodes:
        first = node.named_children[0] if node.named_children else node
        if node.type in ("call_expression", "new_expression"):
            is_own = _CHANGING.fullmatch(_name(first)) and _is_part_of(first, made)
            is_safe = bool(is_own or _text(first) in own or _reads(first))
        elif node.type in _ASSIGNMENTS:
            is_own = _text(first) in variables or _is_part_of(first, made)
            is_safe = is_own or _name(first) in _SETTABLE or bool(_STORAGE.fullmatch(_text(first)))
        else:
            is_named = not node.children and _text(node) in _FORBIDDEN_NAMES
            is_safe = not (is_named or node.is_error or node.type in ("delete", "throw_statement"))
        if not is_safe:
            yield _text(node.parent if node.type == "delete" and node.parent else node)


def _functions_named_by(node: Node) -> Iterator[str]:
    """Those that the script defines, and those with which a promise of its own is settled."""
    name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    if name and (node.type in _FUNCTIONS or (value and value.type in _FUNCTIONS)):
        yield _text(name)
    if found := node.type == "new_expression" and re.match(r"new Promise\W+(\w+)", _text(node)):
        yield found[1]


def _parameters_of(node: Node) -> list[str]:
    lone = node.child_by_field_name("parameter") if node.type == "arrow_function" else None
    listed = node.named_children if node.type == "formal_parameters" else []
    return [_text(each) for each in ([lone] if lone else listed) if each.type == "identifier"]


def _is_made(value: Node, made: Collection[str]) -> bool:
    """Whether it is a list, a table or a range of the script's own, and so none of the page's."""
    if value.type in ("call_expression", "new_expression"):
        return bool(_MAKING.fullmatch(_name(value.named_children[0])))
    return value.type in ("array", "object") or _text(value) in made


def _is_part_of(member: Node, made: Collection[str]) -> bool:
    owner = member.child_by_field_name("object")
    return bool(owner and _is_made(owner, made))


def _reads(callee: Node) -> bool:
    while callee.type == "parenthesized_expression":
        callee = callee.named_children[0]
    is_listed = _READING.fullmatch(_name(callee)) or _STORAGE.fullmatch(_text(callee))
    return callee.type in _FUNCTIONS or bool(is_listed)


def _name(node: Node) -> str:
    return _text(node.child_by_field_name("property") or node)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _below(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)
