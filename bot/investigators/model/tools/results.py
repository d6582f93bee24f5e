"""What all tools have in common: errors, a limit on size, and saying so whenever text is cut."""

import functools
from collections.abc import Callable
from typing import Any

from pydantic_ai import BinaryContent, ToolReturn

from bot.llm.budget import Budget
from bot.workspace.bench import Bench
from bot.workspace.checkout import REPO
from bot.workspace.languages.protocol import InstallError

PAGE_CHARACTERS = 18_000  # What a tool that can be asked for the next page gives at once.
_RESULT_CHARACTERS = 20_000
_WRAP_UP_AT = 0.85  # Of any limit.


ToolResult = str | ToolReturn[str]  # The second has a picture too.


class ToolError(Exception):
    """The call can't be done. The message tells the model what to do instead."""


def bounded(
    tool: Callable[..., ToolResult], budget: Budget, bench: Bench
) -> Callable[..., ToolResult]:
    @functools.wraps(tool)
    def call(*arguments: Any, **keywords: Any) -> ToolResult:
        pictures = None
        try:
            whole = tool(*arguments, **keywords)
            result = whole if isinstance(whole, str) else str(whole.return_value)
            pictures = None if isinstance(whole, str) else whole.content
        except ToolError as error:
            result = f"Error: {error}"
        except InstallError as error:
            if bench.failure and not bench.projects[1:]:
                raise  # Nothing can run, so reading on would be money wasted.
            result = f"Error: that project can't be installed. {error.problem}"
        if len(result) > _RESULT_CHARACTERS:
            advice = "Ask for less: a narrower `path`, or a command that ends in `grep` or `sed -n`"
            result = without_middle(result, 14_000, lambda _: advice)
        limit, used = budget.scarcest()
        if used >= _WRAP_UP_AT:
            result += f"\n\n[The limit on {limit} is near. Call `submit` now with what you have.]"
        return ToolReturn(result, content=pictures) if pictures else result

    return call


def with_picture(text: str, picture: bytes | None) -> ToolResult:
    if not picture:
        return text
    run = text.partition(":")[0]
    return ToolReturn(text, content=[f"{run}:", BinaryContent(picture, media_type="image/png")])


def without_middle(text: str, limit: int, advice: Callable[[int], str]) -> str:
    """Keep the start and the end. `advice` says how to read on from the offset that it is given."""
    if len(text) <= limit:
        return text
    half = limit // 2
    gap = f"[{len(text) - 2 * half} characters left out. {advice(half)}.]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"


def tidy(path: str) -> str:
    """A path as the repository lists it."""
    return path.removeprefix(REPO).removeprefix("./").strip("/").removesuffix(".")


def replace_once(path: str, text: str, old: str, new: str) -> str:
    newline = "\r\n" if "\r\n" in text and "\r" not in old else "\n"
    old, new = (part.replace("\n", newline) for part in (old, new))
    if (count := text.count(old)) != 1:
        raise ToolError(f"`old` occurs {count} times in `{path}`, and must occur once.")
    return text.replace(old, new)
