"""Splits an interactive session into inputs and outputs."""

import re

from bot.issue.reading.model import Exchange, Prompt

_PYTHON = re.compile(r" {0,8}(?:>>>(?: |$|(?=\w))|In ?\[\d{0,6}\]: ?)")
_SHELL = re.compile(
    r" {0,8}(?:\([\w.-]{1,40}\) )?"
    r"(?:[$%❯] |[\w.-]{1,40}@[^$#\n]{1,120}[$#] |(?:PS )?[A-Z]:\\[^>\n]{0,120}> ?)"
)
# A line that starts a script is a command even with no prompt before it.
_SCRIPT_RUN = re.compile(r"(?:python[\d.]*|node) (?:-[cep] |[\w./-]+\.(?:py|[cm]?js)\b)|\./\w")
_OPEN_QUOTE = re.compile(r"\S+ -[cep] (?:'[^']*+|\"(?>(?:[^\"\\]|\\.)*))")
_NODE = re.compile(r" {0,3}> (?! )")
_PROMPTS: dict[Prompt, re.Pattern[str]] = {"python": _PYTHON, "node": _NODE, "shell": _SHELL}
_MAX_CODE_LINES = 100
_MAX_COMMENTS = 10
_MORE = re.compile(r" {0,12}\.{3,5}:?(?: |$)")
_RESULT = re.compile(r" {0,8}Out ?\[\d{1,6}\]: ?")
_NODE_INPUT = re.compile(r"[\w$\])]\(|\w = ")


def starts_session(line: str) -> bool:
    """Whether a line of prose has a prompt. Node's is left out: it is also Markdown's quotation."""
    return bool(_PYTHON.match(line) or _SHELL.match(line))


def read_transcript(text: str) -> tuple[Prompt | None, tuple[Exchange, ...]]:
    lines = text.split("\n")
    if _SCRIPT_RUN.match(text) and not any(map(_SHELL.match, lines)):
        lines = [f"$ {line}" if _SCRIPT_RUN.match(line) else line for line in lines]
    prompt = _prompt_of(lines)
    if prompt is None:
        return None, ()
    turns: list[tuple[list[str], list[str]]] = []
    for line in lines:
        if start := _PROMPTS[prompt].match(line):
            # A comment at a prompt of its own is about the next input.
            has_comment = prompt != "shell" and turns and _is_comment(*turns[-1])
            comments = turns.pop()[0] if has_comment else []
            turns.append(([*comments[-_MAX_COMMENTS:], line[start.end() :].rstrip()], []))
        elif turns:
            _continue(*turns[-1], line, prompt)
    return prompt, tuple(
        Exchange("\n".join(source).strip("\n"), "\n".join(output).strip("\n"))
        for source, output in turns
        if any(source)
    )


def _is_comment(source: list[str], output: list[str]) -> bool:
    return not output and all(line.startswith(("#", "//")) for line in source)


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
    elif source[-1].endswith(("\\", ",", "(", "[", "{")) or _is_unclosed(source):
        source.append(line.rstrip())
    else:
        output.append(line)


def _is_unclosed(source: list[str]) -> bool:
    """Whether code that is given on a command line goes on in the next line."""
    return len(source) < _MAX_CODE_LINES and bool(_OPEN_QUOTE.fullmatch("\n".join(source)))
