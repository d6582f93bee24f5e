"""Fuzz everything that parses an issue, and measure how its time grows with the input.

    python benchmarks/fuzz_reading.py [--rounds 20000] [--seed 1]

No sandbox is needed: nothing that is read here is run. Exits 1 on a crash, or if four times the
input ever takes more than eight times as long.
"""

import argparse
import random
import sys
import time
import traceback

from bot.enrich.type_rules import classify
from bot.investigators.builtin.commands import read_commands
from bot.investigators.builtin.javascript import JavaScriptPlans
from bot.investigators.builtin.python import PythonPlans
from bot.investigators.builtin.session import read_session
from bot.issue.reading import read
from bot.issue.reading.read import MAX_COMMENTS, MAX_TEXT
from bot.issue.snapshot import Comment, IssueSnapshot

PIECES = (
    *("```", "```py\n", "~~~", "`", "``", "\n", "\n\n", "\r\n", " ", "    ", "\t", "> ", "- "),
    *(">>> ", "... ", "$ ", "In [1]: ", "Out[1]: ", "<!--", "-->", "<pre>", "</pre>", "## Actual"),
    *("a", "A", "a.", "a/", "a, ", "1", "1.", "1.2.3 ", "shop ", "shop version ", "é", "中", "\0"),
    *("f(", "(", ")", "[", "]", "{", "}", "'", '"', "'''", "\\", "=", ":", ",", ";", "*", "-", "@"),
    *(
        "x = 1",
        "x = f(1)\n",
        "def f():",
        "class A:",
        "import a",
        "lambda:",
        "not ",
        "f'{",
        "print ",
    ),
    *("# ", "// ", "expected ", "got ", "but ", "should be ", "works ", "`f(1)` gives `2` ", "=> "),
    *(
        "KeyError",
        "KeyError: a\n",
        '  File "a.py", line 1, in f\n',
        "    at f (a.js:1:1)\n",
        " at ",
    ),
    *("Traceback (most recent call last):\n", "a.py::", "test_a ", "$ shop a.txt\n", "echo a | "),
    *(
        "$ python -c '",
        "./a b\n",
        "\x1b[0m",
        "[0m",
        "\xa0",
        "a.py:\n",
        "/*",
        "*/",
        "${",
        "Actual: ",
    ),
    *("\u200b", "\ufeff", "\ud800", "“", "’", "```\nf(1)\n```\n", "```\n$ shop a\n```\n", "a(\n"),
)
SETTINGS = ("{}", "```\n{}\n```", ">>> {}", "```\nf(1)  # {}\n```")
LANGUAGES = (PythonPlans(None, {}), JavaScriptPlans(None, {}))  # Reading needs no bench.
MAX_GROWTH = 8
NOISE_SECONDS = 0.05


def parse(body, comments=()):
    """Run every parser, and return the CPU seconds that they took."""
    issue = IssueSnapshot.model_construct(
        title=body[:200],
        body=body,
        comments=[Comment.model_construct(body=text, role="author") for text in comments],
    )
    start = time.process_time()
    reading = read(issue)
    classify(issue, reading)
    reading.versions(["shop"])
    read_commands(reading, {"shop"})
    for language in LANGUAGES:
        for step in read_session(reading, language)[0].steps:
            language.literal(step.expected or "")
    return time.process_time() - start


def fuzz(rounds, seed):
    chance = random.Random(seed)
    crashes = 0
    for _ in range(rounds):
        pieces = chance.sample(PIECES, chance.randint(2, 20))
        body = chance.choice(SETTINGS).format(
            "".join(chance.choices(pieces, k=chance.randint(1, 80)))
        )
        try:
            parse(body)
        except Exception:
            crashes += 1
            print(ascii(body), traceback.format_exc(limit=-2), sep="\n")
    print(f"{rounds} random issues, {crashes} crashes")
    return crashes == 0


def repeated(piece, size, setting="{}"):
    return setting.format(piece * (size // len(piece)))[:size]


def growth():
    """One piece over and over is what makes a parser backtrack."""
    rows = []
    for piece in PIECES:
        for setting in SETTINGS[:2]:
            small, large = (parse(repeated(piece, MAX_TEXT // n, setting)) for n in (4, 1))
            rows.append((large / max(small, NOISE_SECONDS), large, piece, setting))
    ratio, _, piece, setting = max(rows)
    print(f"{len(rows)} repetitive bodies, each at two sizes")
    print(f"worst growth for 4x the input: {ratio:.1f}x ({piece!a} in {setting!a})")
    _, seconds, piece, setting = max(rows, key=lambda row: row[1])
    print(f"slowest body of {MAX_TEXT:,} characters: {seconds:.2f} s ({piece!a} in {setting!a})")
    comments = [repeated(piece, 65_536, setting)] * MAX_COMMENTS
    seconds = parse(repeated(piece, MAX_TEXT, setting), comments)
    print(f"the same with {MAX_COMMENTS} such comments of 65,536 characters: {seconds:.2f} s")
    return ratio <= MAX_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    results = [fuzz(options.rounds, options.seed), growth()]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
