"""Supplies the names that a reporter left out, in each of the likeliest ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from bot.investigators.builtin import variants
from bot.investigators.builtin.language import Meanings, PlanLanguage
from bot.investigators.builtin.plan import Plan, Step
from bot.investigators.builtin.statement import PlanStatement
from bot.workspace.tree import Match

_MAX_NAMES = 30
_MAX_PLANS = 6
_MAX_LINES = 400  # Different lines of the project's that are parsed, the most frequent first.
_MAX_MEANINGS = 3
_REQUEST = re.compile(
    r"get|put|post|patch|delete|head|options|request|fetch|send|stream|download\w*|\w*open\w*"
    r"|(?:read|load)_\w+"
)


def repaired(plan: Plan, language: PlanLanguage) -> list[Plan]:
    """At least one plan, best first, with free names supplied and all names vetted."""
    steps = language.tidied(plan)
    if any(_REQUEST.fullmatch(call) for step in steps for call in step.statement.calls):
        steps = [_without_hosts(step, language) for step in steps]
    meanings = language.meanings(free_names(steps), steps)
    missing = frozenset(name for name, ways in meanings.items() if not ways)
    plans = []
    for choice in _choices(meanings):
        ways = (ways[choice.get(name, 0)] for name, ways in meanings.items() if ways)
        added = dict.fromkeys(step for way in ways for step in way)
        supplied = sorted(added, key=lambda step: step.statement.kind != "import")
        whole = _without_absent_imports(language.vetted([*supplied, *steps]))
        plans.append(Plan(tuple(whole), plan.files, missing))
    return plans


def free_names(steps: Sequence[Step]) -> list[str]:
    """Names that are used before anything binds them. A definition may use a later one."""
    everywhere = {name for step in steps if not step.inline for name in step.statement.binds}
    bound = {n for s in steps if s.statement.kind == "definition" for n in s.statement.binds}
    free: dict[str, None] = {}
    for statement in (step.statement for step in steps):
        bound |= statement.binds
        later = everywhere if statement.kind == "definition" else set()
        free |= dict.fromkeys(sorted(statement.uses - bound - later))
    return [name for name in free if name.isascii()][:_MAX_NAMES]


def usual_meanings(
    lines: Iterable[Match], names: Collection[str], read: Callable[[Match], Iterable[PlanStatement]]
) -> dict[str, list[PlanStatement]]:
    """For each name, what the project's own examples bind it to, commonest first."""
    found = list(lines)
    counts = Counter(match.text.strip() for match in found)
    samples = {match.text.strip(): match for match in found}
    votes: defaultdict[str, Counter[PlanStatement]] = defaultdict(Counter)
    for text, count in counts.most_common(_MAX_LINES):
        for statement in filter(_stands_alone, read(samples[text])):
            for name in statement.binds.intersection(names):
                votes[name][replace(statement, comment="")] += count
    return {name: _commonest_of_each_kind(counted) for name, counted in votes.items()}


def _commonest_of_each_kind(votes: Counter[PlanStatement]) -> list[PlanStatement]:
    ranked = [statement for statement, _ in votes.most_common()]
    kinds = [statement.kind for statement in ranked]
    return [one for at, one in enumerate(ranked) if kinds[:at].count(one.kind) < _MAX_MEANINGS]


def _stands_alone(statement: PlanStatement) -> bool:
    """An import, or a value with no data but its own name: `x = Variable("x")`, `s = Store()`."""
    made = re.fullmatch(r"(?:new )?[\w.$]+\((?:\"([\w, ]+)\")?\)", statement.value or "")
    if statement.omission or statement.kind != "assignment" or not made:
        return statement.kind == "import" and not statement.omission
    return set(re.findall(r"\w+", made[1])) == statement.binds if made[1] else True


def _choices(meanings: Meanings) -> list[dict[str, int]]:
    """The first way for every name, and then one other way at a time."""
    others = [(rank, name) for name, ways in meanings.items() for rank in range(1, len(ways))]
    # The shorter a name, the more things it can mean.
    others.sort(key=lambda other: (len(other[1]) > 2, other[0]))
    return [{}, *({name: rank} for rank, name in others)][:_MAX_PLANS]


def _without_hosts(step: Step, language: PlanLanguage) -> Step:
    harmless = variants.without_hosts(step.statement, language)
    return step if harmless == step.statement else replace(step, statement=harmless, altered=True)


def _without_absent_imports(steps: Sequence[Step]) -> list[Step]:
    """What the reporter imports from a module of their own may be quoted as well."""
    own = (s.statement for s in steps if s.statement.kind != "import" and not s.statement.omission)
    defined = {name for statement in own for name in statement.binds}
    return [
        step
        for step in steps
        if not (step.statement.omission and step.statement.imported)
        or step.statement.imported.binds not in defined
    ]
