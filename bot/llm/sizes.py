"""How large a conversation is, judged without the model's own tokenizer."""

import json
import re
from collections.abc import Iterator, Sequence

from pydantic_ai.messages import (
    ModelMessage,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters

_BYTES_PER_TOKEN = 3  # Prose has about four, and code fewer.
_TOKENS_PER_PICTURE = 1600
_TOKENS_PER_WORD = 0.9  # A token seldom spans two words, whatever the text.


def generous_tokens(
    messages: Sequence[ModelMessage], parameters: ModelRequestParameters | None = None
) -> int:
    """An estimate that errs on the high side."""
    thoughts = (p.content for m in messages for p in m.parts if isinstance(p, ThinkingPart))
    texts = [*_texts(messages, parameters), *thoughts]
    size = sum(len(text.encode(errors="replace")) for text in texts)
    return size // _BYTES_PER_TOKEN + pictures_in(messages) * _TOKENS_PER_PICTURE


def pictures_in(messages: Sequence[ModelMessage]) -> int:
    return sum(is_picture(part) for message in messages for part in message.parts)


def is_picture(part: object) -> bool:
    """A tool's picture is sent as a prompt of its own, and every other prompt is plain text."""
    return isinstance(part, UserPromptPart) and not isinstance(part.content, str)


def fewest_tokens(
    messages: Sequence[ModelMessage], parameters: ModelRequestParameters | None = None
) -> int:
    """What any tokenizer would count at least. Servers may drop thoughts, so those are left out."""
    words = sum(len(re.findall(r"\w+", text)) for text in _texts(messages, parameters))
    return int(words * _TOKENS_PER_WORD)


def _texts(
    messages: Sequence[ModelMessage], parameters: ModelRequestParameters | None
) -> Iterator[str]:
    if parameters:
        yield from (part.content for part in parameters.instruction_parts or ())
        for tool in [*parameters.function_tools, *parameters.output_tools]:
            yield f"{tool.description} {json.dumps(tool.parameters_json_schema)}"
    for message in messages:
        for part in message.parts:
            match part:
                case UserPromptPart(content=str(text)) | TextPart(content=text):
                    yield text
                case ToolCallPart():
                    yield part.args_as_json_str()
                case ToolReturnPart():
                    yield part.model_response_str()
