"""Issue types: macro F1 when learning from a repository's history, and real bugs turned away.

python -m benchmarks.issue_types LABELS [--development] [--cases CASES]
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from bot.config.settings import Settings
from bot.enrich import Background, classify_issue
from bot.enrich.lessons import learned_type
from bot.enrich.related.entries import digest
from bot.enrich.type_rules import IN_DOUBT
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.store.database import connect
from bot.store.issues import IndexedIssue, IssueIndex


def load(path):
    return [json.loads(line) for line in path.open()]


def snapshot(row):
    return IssueSnapshot(title=row["title"], body=row["body"] or "")


def entry(number, row):
    rest = {"state": "closed", "state_reason": None, "type_name": None, "closed": 0}
    text = digest(row["title"], row["body"] or "")
    return IndexedIssue(number=number, labels=[row["label"]], created=0, updated=0, **rest, **text)


def macro_f1(truth, guesses):
    right = Counter(label for label, guess in zip(truth, guesses, strict=True) if label == guess)
    named = Counter(truth) + Counter(guesses)
    return statistics.mean(2 * right[label] / count for label, count in named.items())


def measure(train, test, settings, engine):
    scores, counts = defaultdict(list), defaultdict(Counter)
    repositories = sorted({row["repo"] for row in train})
    for number, name in enumerate(repositories):
        history = [row for row in train if row["repo"] == name]
        IssueIndex(engine, number).put([entry(*each) for each in enumerate(history)])
        truth = [row["label"] for row in test if row["repo"] == name]
        issues = [snapshot(row) for row in test if row["repo"] == name]
        lessons = [learned_type(engine, number, issue).scores for issue in issues]
        guesses = [max(lesson, key=lesson.get) for lesson in lessons]
        scores["best guess"].append(macro_f1(truth, guesses))
        for way, database in (("decision", engine), ("no history", None)):
            background = Background(repository_id=number)
            found = [classify_issue(issue, settings, background, database) for issue in issues]
            scores[way].append(macro_f1(truth, [it.issue_type for it in found]))
            for label, it in zip(truth, found, strict=True):
                counts[way]["set"] += it.reason != IN_DOUBT
                counts[way]["set rightly"] += it.reason != IN_DOUBT and it.issue_type == label
                counts[way]["bugs turned away"] += label == "bug" != it.issue_type
        counts["best guess"]["bugs turned away"] += sum(
            label == "bug" != guess for label, guess in zip(truth, guesses, strict=True)
        )
    print(*repositories, f"({len(test)} issues, {sum(r['label'] == 'bug' for r in test)} bugs)")
    for way, each in scores.items():
        parts = " ".join(f"{score:.2f}" for score in each)
        print(f"{way:11} macro F1 {statistics.mean(each):.3f} ({parts})", dict(counts[way]))
    return repositories


def cases(folder, settings, engine, repositories):
    """Text alone, then with each of the other projects' histories, which suit the cases badly."""
    bugs = [snapshot(row) for name in ("python", "npm") for row in load(folder / f"{name}.jsonl")]
    requests = [snapshot(row) for row in load(folder / "not-bugs.jsonl")]
    errors = [bool(read(issue).errors) for issue in bugs]
    for number, name in [(None, "no history"), *enumerate(repositories)]:
        background = Background(repository_id=number)
        away = [
            classify_issue(issue, settings, background, engine).issue_type != "bug"
            for issue in bugs + requests
        ]
        with_error = sum(a and b for a, b in zip(away, errors, strict=False))
        print(
            f"{name}: turned away {sum(away[: len(bugs)])} of {len(bugs)} bugs, "
            f"{with_error} of the {sum(errors)} that quote an error, "
            f"and {sum(away[len(bugs) :])} of {len(requests)} requests"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="the folder with types-{train,test}.jsonl")
    parser.add_argument("--development", action="store_true", help="split the training file")
    parser.add_argument("--cases", type=Path, help="the folder of real bug reports")
    options = parser.parse_args()
    if not (options.labels / "types-train.jsonl").is_file():
        parser.error(f"{options.labels} has no types-train.jsonl")
    train = load(options.labels / "types-train.jsonl")
    if options.development:
        train, test = [row for at, row in enumerate(train) if at % 5], train[::5]
    else:
        test = load(options.labels / "types-test.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), model=None, DATABASE_URL=None)
        engine = connect(settings)
        repositories = measure(train, test, settings, engine)
        if options.cases:
            cases(options.cases, settings, engine, repositories)


if __name__ == "__main__":
    main()
