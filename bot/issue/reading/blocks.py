"""Finds the code in a text, fenced or not, and the words that introduce it.

This reads lines and is no Markdown parser, since much quoted code is not marked up at all.
"""

import html
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

from bot.issue.reading.cues import role_of, role_of_lead
from bot.issue.reading.model import Block, Role
from bot.issue.reading.remarks import inline_blocks
from bot.issue.reading.text import Fence
from bot.issue.reading.transcripts import read_transcript, starts_session

_MAX_LEAD = 400
_NAME = r"[A-Za-z_$][\w$]*+"
_TARGET = rf"{_NAME}(?>(?:\.{_NAME}|\[[^\]\n]{{1,80}}\])*)"
_CODE = re.compile(
    rf"(?:from [\w.]++ import |import [\w.]++(?:$|[,;]| as | from )|import [{{*]|@{_TARGET}\("
    rf"|(?:async )?(?:def|function) {_NAME} ?\(|class {_NAME}(?:[(:]| \{{| extends )"
    rf"|(?:const|let|var) [\w${{\[][^=\n]{{0,200}}=|assert[ .(]|(?:for|with|if) [^\n]{{1,200}}:$"
    rf"(?<![a-z]{{5}}:)|{_TARGET}(?:, ?{_TARGET}){{0,20}} ?[-+*]?= ?[^\s=]"
    rf"|(?:await |new )?{_TARGET}\(|Traceback \(most recent call last\))"
)
_GOES_ON = re.compile(r"[ \t]|[)\]}]|#(?!#)|//|@\w|(?:else|elif|except|finally|try)\b")
_CODE_END = re.compile(r"(?:#|//).|[)\]};:,(\[{'\"\\]$")
_SENTENCE = re.compile(r"(?:^| )(?:(?!(?:in|for|if|else|not|and|or|is) )[^\W\d_]{1,20},? ){4}")
_STRING_OR_COMMENT = re.compile(r"'[^']{0,500}+'|\"[^\"]{0,500}+\"|(?:#|//).*+")
_ERROR_LINE = re.compile(r"[\w.]{1,200}(?:Error|Exception|Warning)\b")
_HEADING = re.compile(r"#{1,6} (.{1,200})|\*\*([^*]{1,200})\*\*:?$|<summary>(.{1,200})")
_PRE = re.compile(r"<pre[^>]{0,80}>(?:<code[^>]{0,80}>)?|(?:</code>)?</pre>")
_FILLER = re.compile(r"_No response_|</?(?:details|p|br ?/?)>|-{3,}+")
_PATH = r"((?:\w[\w-]{0,40}/){0,4}\.?\w[\w-]{0,40}\.[A-Za-z]\w{0,7}|\.[a-z]{2,20}rc)"
_FILE_IN_LEAD = re.compile(
    rf"(?<![\w/.:-]){_PATH}[`*\"' )]{{0,4}}(?:file|with|contain\w+)?:?\W{{0,3}}$"
)
_FILE_IN_COMMENT = re.compile(rf"(?:#|//|--) ?(?:file: ?)?{_PATH}$")
_DIFF = re.compile(r"^(?:diff --git |@@ -\d|\+\+\+ [ab]/)", re.MULTILINE)


class _Line(NamedTuple):
    text: str
    form: Literal["fenced", "bare"] | None = None  # None for prose.
    fence: Fence | None = None
    is_indented: bool = False  # Its block is marked by indentation, and ends where that does.


def read_blocks(text: str) -> tuple[list[Block], list[tuple[str, Role]]]:
    """The blocks of one body or comment in order, and each line of prose with its section."""
    blocks: list[Block] = []
    prose: list[tuple[str, Role]] = []
    lead, section = "", Role.NEUTRAL
    for (form, fence, _), run in groupby(_classify(text), key=lambda line: line[1:]):
        lines = [line.text for line in run]
        if form:
            content = textwrap.dedent("\n".join(lines)).strip("\n")
            if content.strip():
                language = fence.info.lower().partition(" ")[0] if fence else ""
                blocks.append(_block(Block(content, form, section, language, lead)))
            lead = ""
            continue
        for line in filter(None, (_FILLER.sub("", line).strip() for line in lines)):
            if heading := _HEADING.match(line):
                section = role_of(heading[0])
            prose.append((line, section))
            blocks += inline_blocks(line, section, lead)
            lead = line[-_MAX_LEAD:]
    return blocks, prose


def _block(block: Block) -> Block:
    """Complete a block that so far has only its section's role."""
    said = role_of_lead(block.lead.rstrip(". ").rpartition(". ")[2])
    has_section = block.role in (Role.EXPECTED, Role.FAILING)
    role = block.role if said is Role.NEUTRAL or (said is Role.UNCLEAR and has_section) else said
    if block.language in ("diff", "patch") or _DIFF.search(block.text):
        role = Role.PATCH
    first_line = block.text.partition("\n")[0].rstrip()
    named = _FILE_IN_COMMENT.match(first_line) or _FILE_IN_LEAD.search(block.lead)
    prompt, exchanges = read_transcript(block.text)
    filename = named[1] if named else None
    return replace(block, role=role, filename=filename, prompt=prompt, exchanges=exchanges)


def _classify(text: str) -> Iterator[_Line]:
    fence: Fence | None = None
    bare = _BareCode()
    for line in _pre_as_fences(text):
        if fence and fence.is_closed_by(line):
            fence = None
        elif fence and line.rstrip().endswith("```") and line.count("`") == len("```"):
            yield _Line(fence.content(line).rstrip("` "), "fenced", fence)
            fence = None
        elif fence:
            yield _Line(fence.content(line), "fenced", fence)
        elif fence := Fence.opened_by(line):
            bare = _BareCode()
        else:
            yield _Line(line, "bare" if bare.takes(line) else None, is_indented=bare.is_indented)


def _pre_as_fences(text: str) -> Iterator[str]:
    inside = False
    for line in text.split("\n"):
        if inside or line.startswith("<pre"):
            inside = "</pre>" not in line
            yield from html.unescape(_PRE.sub("\n~~~\n", line)).strip("\n").split("\n")
        else:
            yield line


class _BareCode:
    """Decides, line by line, whether text outside any fence is code."""

    def __init__(self) -> None:
        self.is_indented = False
        self._state: Literal["prose", "code", "session"] = "prose"
        self._after_blank = True
        self._in_string = False

    def takes(self, line: str) -> bool:
        if line.strip():
            goes_on = self._state == "prose" or self.is_indented
            self.is_indented = goes_on and (self._in_string or line[0] in " \t")
            self._state = self._next_state(line.rstrip()[:1000])
            if self._state == "code" and (line.count('"""') + line.count("'''")) % 2:
                self._in_string = not self._in_string
        self._after_blank = not line.strip()
        return self._state != "prose"

    def _next_state(self, line: str) -> Literal["prose", "code", "session"]:
        if self._in_string:
            return "code"
        if starts_session(line):
            return "session"
        is_error = _ERROR_LINE.match(line)
        is_sentence = not is_error and _SENTENCE.search(_STRING_OR_COMMENT.sub("", line))
        is_indented = line.startswith(("    ", "\t"))
        if self._state == "session":
            goes_on = is_indented or line.startswith("Out[")
            if goes_on or not (self._after_blank or is_sentence):
                return "session"
        is_heading = self._after_blank and _HEADING.match(line) and role_of(line) != Role.NEUTRAL
        if self._state == "code" and (is_error or _GOES_ON.match(line)) and not is_heading:
            return "code"
        if is_indented and self._after_blank and not is_sentence:
            return "code"
        is_code = _CODE.match(line.lstrip()) and not is_sentence and "`" not in line
        return "code" if is_code and (_CODE_END.search(line) or line[-1] not in ".?!") else "prose"
