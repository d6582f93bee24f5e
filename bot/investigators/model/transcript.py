"""The conversation with the model, as text for the people who want to check it."""

from collections.abc import Iterator, Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    RetryFeedbackPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)


def transcript(instructions: str, messages: Sequence[ModelMessage]) -> str:
    sections = [("Instructions", instructions), *_sections(messages)]
    return "".join(f"======== {heading}\n{text}\n\n" for heading, text in sections)


def _sections(messages: Sequence[ModelMessage]) -> Iterator[tuple[str, str]]:
    answers = 0
    for message in messages:
        answers += isinstance(message, ModelResponse)
        for part in message.parts:
            match part:
                case UserPromptPart(content=str(text)):
                    yield "Briefing", text
                case UserPromptPart():
                    yield "Shown", "A picture of the page."
                case TextPart():
                    yield f"Answer {answers}", part.content
                case ToolCallPart():
                    yield f"Answer {answers} calls {part.tool_name}", part.args_as_json_str()
                case ToolReturnPart():
                    yield f"Result of {part.tool_name}", part.model_response_str()
                case RetryFeedbackPart():
                    yield "Sent back", str(part.content)
