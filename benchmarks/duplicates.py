"""Related issues: recall of known duplicates, what a threshold lets through, and query time.

python -m benchmarks.duplicates LABELS [--development] [--speed]
"""

import argparse
import json
import math
import random
import resource
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from bot.config.settings import Settings
from bot.enrich.related.entries import digest
from bot.enrich.related.finding import SHOWN, SIMILAR_ENOUGH, is_close, matches, similar
from bot.issue.snapshot import IssueSnapshot
from bot.store.database import connect
from bot.store.issues import IndexedIssue, IssueIndex

THRESHOLDS = sorted({0.3, 0.4, 0.5, 0.6, SIMILAR_ENOUGH})
LARGE = 50_000


def load(path):
    rows = [json.loads(line) for line in path.open()]
    for row in rows:
        row["created"] = datetime.fromisoformat(row["created"]).replace(tzinfo=UTC)
    return sorted(rows, key=lambda row: row["created"])


def snapshot(row):
    text = {"title": row["title"], "body": row["body"] or ""}
    return IssueSnapshot(number=row["number"], created_at=row["created"], **text)


def entry(number, created, text):
    seconds = int(created.timestamp())
    rest = {"state": "open", "state_reason": None, "labels": [], "type_name": None, "closed": None}
    return IndexedIssue(number=number, created=seconds, updated=seconds, **rest, **text)


def replay(index, rows, unlinked, development):
    """File the issues in order. Each is looked up among those before it, as on a live tracker."""
    group = {row["number"]: row["duplicate_of"] or row["number"] for row in rows}
    queries = [at for at, row in enumerate(rows) if row["duplicate_of"]]
    middle = len(queries) // 2
    found, others, waiting = [], [], []
    for at, row in enumerate(rows[: queries[middle]] if development else rows):
        text = digest(row["title"], row["body"] or "")
        waiting.append(entry(row["number"], row["created"], text))
        if not row["duplicate_of"] and (at % 5 or row["number"] in unlinked):
            continue
        index.put(waiting)
        waiting = []
        issue = snapshot(row)
        near = similar(index, issue, text["terms"])
        shown = {t: [it for it in near if is_close(it, issue, t)][:SHOWN] for t in THRESHOLDS}
        if original := row["duplicate_of"]:
            twins = [it for it in near if group[it.entry.number] == original]
            rank = near.index(twins[0]) + 1 if twins else math.inf
            found.append((rank, {t: any(it in twins for it in shown[t]) for t in THRESHOLDS}))
        else:
            others.append(shown)
    for name, part in (
        ("earlier half", found[:middle]),
        ("later half", found[middle:]),
        ("all", found),
    ):
        if part:
            recalls = (f"R@{k} {statistics.mean(n <= k for n, _ in part):.3f}" for k in (1, 5, 10))
            print(f"  {name:12} {len(part):3} queries ", *recalls)
    for threshold in THRESHOLDS:
        shown = statistics.mean(hit[threshold] for _, hit in found)
        extra = statistics.mean(bool(each[threshold]) for each in others)
        print(
            f"  at {threshold:.2f}: {shown:.0%} of duplicates shown,",
            f"something on {extra:.0%} of {len(others)} others",
        )


def speed(index, rows):
    """The reports are repeated, which makes common terms no rarer than on a real tracker."""
    texts = [digest(row["title"], row["body"] or "") for row in rows]
    for start in range(0, LARGE, 1000):
        numbers = range(start, start + 1000)
        index.put([entry(n, rows[n % len(rows)]["created"], texts[n % len(rows)]) for n in numbers])

    def timed(row):
        wall, cpu = time.perf_counter(), time.process_time()
        matches(index, snapshot(row))
        return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)

    print(
        "First query, which loads the index: {:.0f} ms ({:.0f} ms of CPU)".format(*timed(rows[0]))
    )
    times = []
    for row in random.Random(0).sample(rows, 200):
        index.put([entry(row["number"], row["created"], digest(row["title"], row["body"] or ""))])
        times.append(timed(row))
    for name, column in zip(("wall", "CPU"), zip(*times, strict=True), strict=True):
        cuts = statistics.quantiles(column, n=20)
        print(f"Query after a write, {name}: median {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="the folder with duplicates-*.jsonl")
    parser.add_argument("--development", action="store_true", help="only the earlier half")
    parser.add_argument("--speed", action="store_true", help=f"time queries at {LARGE:,} issues")
    options = parser.parse_args()
    files = sorted(options.labels.glob("duplicates-*.jsonl"))
    if not files:
        parser.error(f"{options.labels} has no duplicates-*.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        engine = connect(Settings(data_dir=Path(folder), DATABASE_URL=None))
        if options.speed:
            speed(IssueIndex(engine, 0), [row for file in files for row in load(file)])
            return
        unlinked = json.loads((options.labels / "unlinked-duplicates.json").read_text())
        for number, file in enumerate(files):
            name = file.stem.removeprefix("duplicates-")
            print(name)
            replay(IssueIndex(engine, number), load(file), set(unlinked[name]), options.development)


if __name__ == "__main__":
    main()
