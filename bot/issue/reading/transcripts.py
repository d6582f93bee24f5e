"""Splits an interactive session into inputs and outputs."""

import re

from bot.issue.reading.model import Exchange, Prompt

_PYTHON = re.compile(r" {0,8}(?:>>>(?: |$|(?=\w))|In ?\[\d{0,6}\]: ?)")
_SHELL = re.compile(
    r" {0,8}(?:\([\w.-]{1,40}\) )?"
    r"(?:[$%❯] |[\w.-]{1,40}@[^$#\n]{1,120}[$#] |(?:PS )?[A-Z]:\\[^>\n]{0,120}> ?)"
)
_NODE = re.compile(r" {0,3}> (?! )")
_PROMPTS: dict[Prompt, re.Pattern[str]] = {"python": _PYTHON, "node": _NODE, "shell": _SHELL}
_MORE = re.compile(r" {0,12}\.{3,5}:?(?: |$)")
_RESULT = re.compile(r" {0,8}Out ?\[\d{1,6}\]: ?")
_NODE_INPUT = re.compile(r"[\w$\])]\(|\w = ")


def starts_session(line: str) -> bool:
    """Whether a line of prose has a prompt. Node's is left out: it is also Markdown's quotation."""
    return bool(_PYTHON.match(line) or _SHELL.match(line))


def read_transcript(text: str) -> tuple[Prompt | None, tuple[Exchange, ...]]:
    lines = text.split("\n")
    prompt = _prompt_of(lines)
    if prompt is None:
        return None, ()
    turns: list[tuple[list[str], list[str]]] = []
    for line in lines:
        if start := _PROMPTS[prompt].match(line):
            turns.append(([line[start.end() :].rstrip()], []))
        elif turns:
            _continue(*turns[-1], line, prompt)
    return prompt, tuple(
        Exchange("\n".join(source).strip("\n"), "\n".join(output).strip("\n"))
        for source, output in turns
        if any(source)
    )


def _prompt_of(lines: list[str]) -> Prompt | None:
    if any(map(_PYTHON.match, lines)):
        return "python"
    first = next((line for line in lines if _NODE.match(line) or _SHELL.match(line)), None)
    if first is None:
        return None
    opens_node = first.rstrip().endswith(" node") or _NODE.match(first)
    if opens_node and any(_NODE.match(line) and _NODE_INPUT.search(line) for line in lines):
        return "node"
    return "shell" if any(map(_SHELL.match, lines)) else None


def _continue(source: list[str], output: list[str], line: str, prompt: Prompt) -> None:
    if result := _RESULT.match(line):
        output[:] = [line[result.end() :]]  # What came before was printed along the way.
    elif output:
        output.append(line)
    elif prompt != "shell" and (more := _MORE.match(line)):
        source.append(line[more.end() :].rstrip())
    elif source[-1].endswith(("\\", ",", "(", "[", "{")):
        source.append(line.rstrip())
    else:
        output.append(line)
