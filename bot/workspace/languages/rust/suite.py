"""Runs the tests of one Rust file through Cargo."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bot.workspace.checkout import OUT, Checkout, Scratch
from bot.workspace.languages import commands
from bot.workspace.languages.compiled import SCRIPT, CompiledTests, EndedTest
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.languages.rust.crates import crate_around
from bot.workspace.languages.rust.grammar import GRAMMAR
from bot.workspace.languages.rust.results import RustResults
from bot.workspace.results import CaseResult, TestRun

TOOLS_VARIABLE = "VERDICT_LLVM_TOOLS"

_ARTIFACTS = f"{OUT}/artifacts.json"
_COMPILE = f'"$@" --no-run --message-format=json-render-diagnostics >{_ARTIFACTS}'
# Cargo starts the script in place of the test program, with that program's folder and variables.
_RUNNER = f"target.'cfg(all())'.runner = ['sh', '{SCRIPT}']"
_MOST_WITH_LINES = 20  # Reading one test's coverage takes seconds in a large crate.
_SCRIPT = f"""
program=$1
others=$(sed -n 's/.*"executable":"\\([^"]*\\)".*/-object=\\1/p' {_ARTIFACTS} | grep -vF "$program")
run_one() {{
    LLVM_PROFILE_FILE="$2/%p.profraw" "$program" --exact "$1"
    status=$?
    if [ -n "${TOOLS_VARIABLE}" ] && [ $((count += 1)) -le {_MOST_WITH_LINES} ]; then
        read_coverage "$2" >"$2/coverage" 2>/dev/null
    fi
    rm -f "$2"/*.prof*
    return $status
}}
read_coverage() {{
    "${TOOLS_VARIABLE}/llvm-profdata" merge -sparse -o "$1/all.profdata" \\
        $(find "$1" -name '*.profraw' -size +0) &&
    "${TOOLS_VARIABLE}/llvm-cov" export -format=lcov -skip-functions \\
        -instr-profile="$1/all.profdata" "$program" $others
}}
"$program" --list | sed -n 's/: test$//p' | grep -E "$VERDICT_IN_FILE" | grep -E "$VERDICT_ONLY" |
    run_each
"""
_FILE_CONDITION = re.compile(r"^#!\[cfg\((.*)\)\]", re.MULTILINE)
_FEATURE = re.compile(r'(?<!not\()feature\s*=\s*"([\w+./-]+)"')


def run_file(checkout: Checkout, request: TestRequest) -> TestRun:
    tree = checkout.tree
    crate = crate_around(tree, request.path)
    path = posixpath.relpath(request.path, crate.folder or ".") if crate else ""
    if not crate or not (target := crate.target_of(path)):
        is_usual = not crate or crate.finds_new_tests
        place = "`tests/NAME.rs`" if is_usual else "`examples/NAME_test.rs`, with an empty `main`"
        problem = f"Cargo does not compile this file, so put a new test in its crate's {place}"
        return TestRun(("cargo", "test"), (), "", 0, problem)
    text = commands.source_of(tree, request)
    features = [*target.features, *_FEATURE.findall(" ".join(_FILE_CONDITION.findall(text)))]
    cargo = ("cargo", "test", *target.options, *(f"--features={name}" for name in features))
    module = "".join(f"{name}::" for name in target.module_of(path))
    results = RustResults(tree, request, crate.folder)

    def read(scratch: Scratch, tests: Sequence[EndedTest]) -> Iterator[CaseResult]:
        """A test goes by its function's name, unless another module of the file has that too."""
        uses = Counter(ended.name.rpartition("::")[2] for ended in tests)
        for ended in tests:
            short = ended.name.rpartition("::")[2]
            name = short if uses[short] == 1 else ended.name.removeprefix(module)
            if case := results.case(ended, name):
                yield case

    env = {
        "RUST_BACKTRACE": "1",
        "VERDICT_IN_FILE": f"^{re.escape(module)}({_any_of(GRAMMAR.test_scopes(text))}::)*[^:]+$",
        "VERDICT_ONLY": f"(^|::){_any_of(request.only)}$" if request.only else "",
    }
    if crate.is_macro or not request.needs_lines:  # A macro's lines run in the compiler.
        env[TOOLS_VARIABLE] = ""
    filters = request.only or ([module] if module else [])
    return CompiledTests(
        command=(*cargo, "--", *filters) if filters else cargo,
        folder=crate.folder,
        compile=("sh", "-c", _COMPILE, "compile", *cargo),
        start=(*cargo, "--quiet", "--config", _RUNNER),
        script=_SCRIPT,
        env=env,
        read=read,
    ).run(checkout, request)


def _any_of(names: Sequence[str] | set[str]) -> str:
    """A pattern for `grep -E`. No test's name has a space."""
    plain = (name for name in sorted(names) if re.fullmatch(r"[\w:#]+", name))
    return f"({'|'.join(plain) or ' '})"
