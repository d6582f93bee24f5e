"""Rust, with Cargo."""

import re

from bot.workspace.languages.language import LanguageSupport, TraceFormat, patterns
from bot.workspace.languages.rust import compiler
from bot.workspace.languages.rust.crates import crates_of
from bot.workspace.languages.rust.grammar import GRAMMAR
from bot.workspace.languages.rust.toolchain import RustToolchain

_PANICKED = r"\s*+thread '[^']{0,200}+'(?: \(\d++\))? panicked at "
_PLACE = r"(?P<path>\S{1,300}\.rs):(?P<line>\d{1,9})(?::\d{1,9})?(?P<function>)"

LANGUAGE = LanguageSupport(
    name="rust",
    runtime_name="rust",
    manifests=("Cargo.toml",),
    lockfiles=("Cargo.lock",),
    inputs=re.compile(r"(^|/)(Cargo\.(toml|lock)|(rust-toolchain|\.cargo/config)(\.toml)?)$"),
    programs=re.compile(r"\b(cargo|rustc)\b"),
    suffixes=(".rs",),
    grammars={".rs": GRAMMAR},
    test_files=r"(^|/)(tests/([^/]+|[^/]+/main)|tests?)\.rs$",
    test_helpers=r"(^|/)tests/.*\.rs$",
    test_names=patterns(r"\btest (?P<path>)(?:\w{1,100}+::){0,8}(?P<name>\w{1,200}+) \.{3} FAILED"),
    traces=TraceFormat(
        # The second form is that of Rust before 1.73.
        panics=patterns(
            rf"{_PANICKED}{_PLACE}:(?P<message>)$",
            rf"{_PANICKED}'(?P<message>.*?)(?:', {_PLACE})?$",
        ),
        frames_below=patterns(rf"\s*+at {_PLACE}$"),
    ),
    toolchain=RustToolchain,
    members=lambda tree, folder: [crate.folder for crate in crates_of(tree, folder)],
    lend_tools=compiler.lend,
    inline_test="#[test]",
)
