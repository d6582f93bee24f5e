"""Python."""

import re

from bot.workspace.languages.language import LanguageSupport, TraceFormat, patterns
from bot.workspace.languages.python.folders import PROGRAMS, members
from bot.workspace.languages.python.grammar import PythonGrammar
from bot.workspace.languages.python.manifest import LOCKFILES, MANIFESTS
from bot.workspace.languages.python.toolchain import PythonToolchain

LANGUAGE = LanguageSupport(
    name="python",
    runtime_name="python",
    manifests=MANIFESTS,
    lockfiles=LOCKFILES,
    inputs=re.compile(
        r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|\.python-version|(uv|poetry|pdm)\.lock)$"
        r"|(^|/)Pipfile(\.lock)?$|requirements.*\.txt$"
    ),
    programs=PROGRAMS,
    suffixes=(".py", ".pyx"),
    grammars=dict.fromkeys((".py", ".pyi"), PythonGrammar()),
    test_files=r"(^|/)((unit)?tests?_[^/]*|(?<!settings/)tests?)\.py$",
    test_helpers=r"(^|/)(conftest|settings/tests?)\.py$",
    test_names=patterns(
        r"(?<![\w./-])(?P<path>[\w./-]{1,200}+)(?:::\w{1,100}+(?=::))?::(?P<name>\w{1,200})",
        r"(?<!\w)(?P<name>test\w{1,200}+) \((?P<path>[\w.]{1,200}+)\)",
        r"(?<![\w/])(?<!def )(?P<path>)(?P<name>test_\w{1,200}+)(?![./(:])",
    ),
    traces=TraceFormat(
        frames_above=patterns(
            r"\s*+File \"(?P<path>[^\"]++)\", line (?P<line>\d{1,9})(?:, in (?P<function>\S++))?",
            r"File (?P<path>\S{1,300}):(?P<line>\d{1,9}), in (?>(?:\w++\.)*)(?P<function>[\w<>]++)",
            r"(?P<path>\S{1,300}\.py):(?P<line>\d{1,9}): in (?P<function>\S++)",
            r"(?P<path>\S{1,300}\.py)c? in (?P<function>[\w<>]++)(?P<line>)",
        ),
        line_markers=patterns(r"-{1,6}> *+(?P<line>\d{1,9}) "),  # IPython's arrow.
        last_lines=patterns(
            r"(?:E +)?(?:\w{1,60}\.){0,8}(?P<kind>[A-Z]\w{1,60})(?:: (?P<message>.*)|$)"
        ),
        handled=patterns(
            "During handling of the above exception", "The above exception was the direct cause"
        ),
    ),
    toolchain=PythonToolchain,
    members=members,
    runner_files=(
        r"(^|/)(\.?pytest\.(ini|toml)|manage\.py)$|\.(pth|pyc)$"
        r"|(^|/)(site|user)customize[./]|\.(dist|egg)-info/"
    ),
)
