"""Small changes to a statement: to simplify it, or to vary its input."""

from collections.abc import Iterator
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n


def simpler(node: n.Stmt) -> Iterator[n.Stmt]:
    for part in (
        n.walk(node.value) if isinstance(node, n.Declare | n.Evaluate) and node.value else ()
    ):
        match part:
            case n.Object(entries) if entries[1:]:
                for index in range(len(entries)):
                    yield n.swap(node, part, n.Object(entries[:index] + entries[index + 1 :]))
            case n.Class(base, members):
                for index in range(len(members)):
                    yield n.swap(node, part, n.Class(base, members[:index] + members[index + 1 :]))


def near(node: n.Stmt) -> Iterator[n.Stmt]:
    """Every part gets its closest change before any gets its second."""
    start = node.value if isinstance(node, n.Declare | n.Evaluate) else None
    changes = [(part, list(_near(part))) for part in n.walk(start)] if start else []
    for rank in range(max((len(options) for _, options in changes), default=0)):
        for part, options in changes:
            if rank < len(options):
                yield n.swap(node, part, options[rank])


def _near(part: n.Node) -> Iterator[n.Expr]:
    match part:
        case n.Constant(bool(flag)):
            yield n.Constant(not flag)
        case n.Constant(int(number)):
            nearby = dict.fromkeys((number - 1, number + 1, 1, 0))
            yield from (n.Constant(other) for other in nearby if other not in (number, -1))
        case n.Constant(str(text)):
            shorter = text.rstrip("\n").rpartition("\n")[0] or text[:-1]
            texts = (shorter, text + text[-1:], text[1:], text[: len(text) // 2], "a")
            yield from (n.Constant(other) for other in dict.fromkeys(texts) if other != text)
        case n.Constant(None) | n.Name("undefined"):
            yield from (n.Constant(1), n.Constant("a"))
        case n.Array(items) if items:
            yield n.Array(items[:-1])
            yield n.Array((*items, items[-1]))
        case n.Object(entries) if entries:
            yield n.Object(entries[:-1])
        case n.Call(_, (first, *others, _)):
            yield replace(part, arguments=(first, *others))
