"""JavaScript and TypeScript, on Node or Bun."""

import re

from bot.workspace.languages.javascript import runtimes
from bot.workspace.languages.javascript.context import TestContext, context_of
from bot.workspace.languages.javascript.grammar import GRAMMARS
from bot.workspace.languages.javascript.managers import LOCKFILES
from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.languages.javascript.toolchain import NodeToolchain
from bot.workspace.languages.language import LanguageSupport, TraceFormat, patterns

__all__ = ["LANGUAGE", "TestContext", "context_of"]


def _modernise(message: str) -> str:
    """Node 16 reworded the commonest error there is."""

    def reworded(old: re.Match[str]) -> str:
        doing = "reading" if old[1] == "read" else "setting"
        return f"Cannot {old[1]} properties of {old[3]} ({doing} {old[2]})"

    old_words = r"Cannot (read|set) property ('[^']{1,200}+') of (undefined|null)"
    return re.sub(old_words, reworded, message)


LANGUAGE = LanguageSupport(
    name="javascript",
    runtime_name="node",
    manifests=("package.json",),
    lockfiles=tuple(name for names in LOCKFILES.values() for name in names),
    inputs=re.compile(
        r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock"
        r"|bun\.lockb?|bunfig\.toml|turbo\.jsonc?"
        r"|\.(npmrc|nvmrc|(node|bun)-version|yarnrc(\.yml)?|pnpmfile\.cjs))$"
    ),
    programs=re.compile(r"\b(np[mx]|pnpm|yarn|bunx?|node|jest|vitest|mocha)\b"),
    suffixes=(*GRAMMARS, ".vue", ".svelte"),
    grammars=GRAMMARS,
    test_files=r"(^|/)tests?\.[cm]?[jt]s$|[.-](test|spec)\.[cm]?[jt]sx?$",
    test_helpers=r"(^|/)(__tests__/|__mocks__/|test/.*\.[cm]?[jt]sx?$)",
    test_names=patterns(
        r"(?<![\w./-])(?P<path>[\w./-]{1,200}+)(?<=[jt]s) [>›] "
        r"(?:[^>›\n]{1,100} [>›] ){0,4}(?P<name>[^`\n]{1,200})"
    ),
    traces=TraceFormat(
        frames_below=patterns(
            r"\s*+at (?:(?:async |new )?(?P<function>[^\s(]++)(?: \[as \w++\])? \()?"
            r"(?:file://)?(?P<path>[^()]{1,300}?):(?P<line>\d{1,9}):\d{1,9}\)?$"
        ),
        modernise=_modernise,
    ),
    toolchain=NodeToolchain,
    members=lambda tree, folder: [package.folder for package in Packages(tree, folder).members],
    lend_tools=runtimes.lend,
    runner_files=(
        r"(^|/)((jest|vitest)[.-][^/]*|(vite|babel)\.config\.\w+|\.(mocha|babel|swc)rc[^/]*"
        r"|(setup-?[Tt]ests?|tests?[.-]?[Ss]etup)\.\w+|\.pnp\.[^/]*)$|(^|/)node_modules/"
    ),
)
