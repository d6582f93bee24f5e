"""Reads a project's shell script as a list of commands, each with its folder and variables."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

_QUOTED = r"""'[^'\n]*'|"(?:\\.|[^"\\])*"|\$\{\{.*?\}\}"""
_HERE_DOCUMENT = r"""<<-?\s*['"]?(?P<end>\w+)(?s:.*?)\n\s*(?P=end)\b"""
_COMMENT = r"(?<!\S)#.*"
_COMMAND = re.compile(rf"{_COMMENT}|(?:{_QUOTED}|{_HERE_DOCUMENT}|(?!{_COMMENT}|&&)[^;\n])+|&&")
_ASSIGNMENT = re.compile(
    rf"(?:(?:export|env|cross-env) +)?(\w+)=((?:{_QUOTED}|\$\(.*?\)|\S)*)(?:\s+|$)"
)
_TO_JOB = re.compile(r"""echo +(['"]?)(\w+)=(.*)\1 *>> *"?\$\{?GITHUB_ENV\}?"?""")
_CHANGE_FOLDER = re.compile(r"(?:cd|pushd) +['\"]?([\w./@-]+)['\"]?")
_RUNS_TESTS = re.compile(r"(?<![a-z])(py|vi|unit|next)?tests?(?![a-z])|\b(jest|mocha|tox|nox)\b")
# Commands that may well name the tests, and do not run them.
_OTHER_WORK = re.compile(
    r"(?<!\S)(install|sync|ci|add|pip3?|psql|createdb|createuser|mysql|mysqladmin)(?=\s|$)"
    r"(?<!-e mysql)(?<!-m mysql)"
    r"|^(cp|mv|ln|rm|ls|cat|echo|printf|mkdir|touch|chmod|sed|git|curl|test|if|for|until|while)\s"
    r"|(?<![\w/.-])(ruff|mypy|flake8|black|isort|pylint|pyright|bandit|eslint|prettier|tsc|lint"
    r"|typecheck|fmt|clippy)(?![\w/.-])"
    r"|^docker\b(?!.*--(exit-code-from|abort-on)).* (up|down|build|pull|logs|-d|--detach)(\s|$)"
)


@dataclass(frozen=True)
class ShellLine:
    """One command, without the assignments before it."""

    text: str
    folder: str  # Where it runs. "" is the repository's root.
    env: Mapping[str, str]  # What is only known in a run is a workflow's `${{ expression }}`.
    is_conditional: bool = False

    @property
    def runs_tests(self) -> bool:
        return bool(_RUNS_TESTS.search(self.text)) and not _OTHER_WORK.search(self.text)

    @property
    def words(self) -> list[str]:
        return words(self.text)


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def split_script(
    script: str, start: str, env: Mapping[str, str], *, is_conditional: bool = False
) -> Iterator[ShellLine]:
    folder, depth = posixpath.normpath(start), int(is_conditional)
    for found in _COMMAND.finditer(script.replace("\\\n", " ")):
        text, assigned = found[0].strip(), {}
        depth += bool(re.match(r"(if|case)\s", text)) - (text in ("fi", "esac"))
        while assignment := _ASSIGNMENT.match(text):
            assigned[assignment[1]] = _value(assignment[2])
            text = text[assignment.end() :]
        if moved := _CHANGE_FOLDER.fullmatch(text):
            folder = posixpath.normpath(posixpath.join(folder, moved[1]))
        elif not text:
            env = {**env, **assigned} if found[0].lstrip()[:7] == "export " and not depth else env
        elif not text.startswith(("#", "&&")):
            yield ShellLine(text, "" if folder == "." else folder, {**env, **assigned}, depth > 0)


def exported_to_job(lines: Iterable[ShellLine]) -> dict[str, str]:
    """The variables that a workflow's step sets for the steps after it."""
    found = (_TO_JOB.fullmatch(line.text) for line in lines if not line.is_conditional)
    return {each[2]: _value(f"{each[1]}{each[3]}{each[1]}") for each in found if each}


def _value(word: str) -> str:
    text = " ".join(words(word))
    if word.startswith("'"):
        return text
    text = re.sub(r"\$(\(pwd\)|\{?(PWD|GITHUB_WORKSPACE)\b\}?)", "${{ github.workspace }}", text)
    text = re.sub(r"\$(?:\{(\w+)\}|(\w+))", lambda v: f"${{{{ env.{v[1] or v[2]} }}}}", text)
    return "${{ computed }}" if re.search(r"`|\$(?!\{\{)", text) else text
