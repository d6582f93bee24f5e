"""Go."""

import re

from bot.workspace.languages.go import compiler
from bot.workspace.languages.go.grammar import GRAMMAR
from bot.workspace.languages.go.modules import modules_of
from bot.workspace.languages.go.toolchain import GoToolchain
from bot.workspace.languages.language import LanguageSupport, TraceFormat, patterns

LANGUAGE = LanguageSupport(
    name="go",
    runtime_name="go",
    manifests=("go.work", "go.mod"),
    lockfiles=("go.sum",),
    inputs=re.compile(r"(^|/)(go\.(mod|sum|work|work\.sum)|\.go-version|vendor/modules\.txt)$"),
    programs=re.compile(r"\b(go (test|build|mod|install|run|generate)|gotestsum)\b"),
    suffixes=(".go",),
    grammars={".go": GRAMMAR},
    test_files=r"_test\.go$",
    test_helpers=r"(^|/)testdata/",
    test_names=patterns(r"--- FAIL: (?P<path>)(?P<name>Test\w{0,200})"),
    traces=TraceFormat(
        panics=patterns(
            r"\s*+(?:panic|fatal error|.{0,60}http: panic serving \S+): "
            r"(?P<message>.+?)(?: \[recovered.*)?$"
        ),
        frames_below=patterns(
            r"\s*+(?P<path>\S{1,300}\.go):(?P<line>\d{1,9})(?: \+0x.*)?$(?P<function>)"
        ),
    ),
    toolchain=GoToolchain,
    members=lambda tree, folder: [module.folder for module in modules_of(tree, folder)],
    lend_tools=compiler.lend,
)
