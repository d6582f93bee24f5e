"""Tries a model as an investigation would use it: with a tool, and with a long prompt."""

import asyncio
from dataclasses import dataclass

from pydantic_ai import Agent, ToolOutput

from bot.config.settings import Settings
from bot.llm.budget import Budget
from bot.llm.failures import retrying
from bot.llm.provider import connect
from bot.llm.window import ContextWindow
from report_formats.model import Cost

_SECONDS = 300  # A local server may have to load the model first.
# About 10,000 tokens, which the first requests of an investigation reach too.
_FILLER = "This line is here only to make the prompt long.\n" * 1000


@dataclass(frozen=True)
class ModelCheck:
    cost: Cost
    cut: str | None  # What to set, if the server cut the prompt.


def check_model(settings: Settings) -> ModelCheck:
    """Raises `VerdictError` for a setting that can't work, or whatever the request raised."""

    def ready(word: str = "") -> str:
        """Show that you can call a tool."""
        return word

    model = connect(settings)
    budget, window = Budget(settings), ContextWindow(settings, model)
    agent = Agent(
        model,
        output_type=ToolOutput(ready, name="ready"),
        capabilities=[budget, window, retrying()],
    )
    # A hosted model's window is known, so there the filler would only cost money.
    filler = _FILLER if settings.model_base_url or not model.context_window else ""

    async def ask() -> None:
        async with agent, asyncio.timeout(_SECONDS):
            prompt = f"{filler}Call `ready` with the word yes."
            await agent.run(prompt, usage=budget.usage, usage_limits=budget.limits)

    asyncio.run(ask())
    return ModelCheck(budget.cost(), window.cut)
