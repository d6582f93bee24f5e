"""Adds up words and clues, and picks the best place in each file."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.issue.reading import Reading
from bot.search.likely.clues import Clue, ClueSource
from bot.search.likely.index import terms_of
from bot.search.likely.mentions import named_definitions, quoted_places
from bot.search.likely.sections import Section, sections
from bot.search.likely.sources import is_built, read_sources
from bot.search.likely.words import Query, bm25
from bot.workspace.tree import Tree

_SHORTLIST = 40  # Files that are read function by function.
_PATH_WEIGHT = 0.5
_WORDS_SHOWN = 4


@dataclass(frozen=True)
class Suspect:
    """The likeliest place in one file."""

    path: str
    line: int
    score: float
    clues: tuple[Clue, ...]  # Those that point at this function or its file, strongest first.
    words: tuple[str, ...]  # The report's words that it shares, most telling first.
    is_telling: bool  # There is more to it than the chance words that any two texts share.


def likely_files(tree: Tree, reading: Reading) -> list[str]:
    """Production files by the report's text alone, best first."""
    return [suspect.path for suspect in rank(tree, reading)]


def rank(tree: Tree, reading: Reading, observed: Sequence[Clue] = ()) -> list[Suspect]:
    """Best first. `observed` are clues from outside the report, such as a failing run's."""
    texts = read_sources(tree)
    query = Query(reading)
    clues = [*(c for c in observed if c.path in texts), *quoted_places(tree, reading, texts)]
    if any(clue.source is ClueSource.STACK for clue in clues):
        clues = [
            clue for clue in clues if clue.source is not ClueSource.TRACEBACK
        ]  # The same stack.

    files = {path: query.among(counted) for path, counted in terms_of(tree, texts).items()}
    paths = {path: query.bag(path.rpartition(".")[0]) for path in texts}
    values = query.values(files)
    by_text, by_path = bm25(files, values), bm25(paths, query.values(paths))
    wording = {path: by_text[path] + _PATH_WEIGHT * by_path[path] for path in texts}

    pointing = _by_file(clues)
    shortlist = heapq.nlargest(_SHORTLIST, texts, lambda p: wording[p] + _weight(pointing[p]))
    parts = {path: sections(path, texts[path]) for path in shortlist}
    bags = {part: query.bag("\n".join(part.lines)) for own in parts.values() for part in own}
    by_section = bm25(bags, values)
    in_copies = (clue for clue in observed if clue.path not in texts and is_built(clue.path))
    clues += _in_originals(tree, in_copies, bags)
    # Of several definitions of a name, the report means the one that the failing test ran.
    coverage = _by_file(clue for clue in clues if clue.source is ClueSource.RAN)
    ran = [part for part in bags if _at(part, coverage[part.path])]
    pointing = _by_file([*clues, *named_definitions(reading, ran or bags)])

    suspects = []
    for path, own in parts.items():
        best = max(own, key=lambda part: by_section[part] + _weight(_at(part, pointing[path])))
        here = _strongest(_at(best, pointing[path]))
        score = wording[path] + by_section[best] + _weight(pointing[path])
        terms = sorted(bags[best].counts, key=lambda term: -values[term])
        words = tuple(dict.fromkeys(query.spelling[term] for term in terms))[:_WORDS_SHOWN]
        line = _best_line(best, here, query, values)
        is_telling = bool(here) or query.is_met_by({*terms, *paths[path].counts})
        if score:
            suspects.append(Suspect(path, line, score, tuple(here), words, is_telling))
    return sorted(suspects, key=lambda suspect: -suspect.score)


def _by_file(clues: Iterable[Clue]) -> Mapping[str, list[Clue]]:
    grouped = defaultdict(list)
    for clue in clues:
        grouped[clue.path].append(clue)
    return grouped


def _at(section: Section, clues: Iterable[Clue]) -> list[Clue]:
    return [clue for clue in clues if not clue.lines or clue.within(section.span)]


def _strongest(clues: Iterable[Clue]) -> list[Clue]:
    best: dict[ClueSource, Clue] = {}
    for clue in sorted(clues, key=lambda clue: -clue.weight):
        best.setdefault(clue.source, clue)
    return list(best.values())


def _weight(clues: Iterable[Clue]) -> float:
    return sum(clue.weight for clue in _strongest(clues))


def _best_line(
    section: Section, clues: Sequence[Clue], query: Query, values: Mapping[str, float]
) -> int:
    """The line that the clues weigh most on, and of those the one with the report's words."""

    def worth(line: int) -> tuple[float, float]:
        terms = query.bag(section.lines[line - section.start_line]).counts
        return sum(c.weight for c in clues if line in c.lines), sum(values[t] for t in terms)

    return max(section.span, key=worth)


def _in_originals(tree: Tree, clues: Iterable[Clue], parts: Collection[Section]) -> Iterator[Clue]:
    """Carry clues from a built copy over to the source's functions of the same names."""
    for path, own in _by_file(clues).items():
        built = sections(path, tree.read(path) or "")
        for clue in own:
            names = {part.name for part in built if part.name and clue.within(part.span)}
            lines: dict[str, set[int]] = defaultdict(set)
            for part in parts:
                if part.name in names:
                    lines[part.path].update(part.span)
            reason = f"{clue.reason} (Seen in the built copy, `{path}`.)"
            yield from (replace(clue, path=p, lines=lines[p], reason=reason) for p in lines)
