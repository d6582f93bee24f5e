"""Asks the model what rules and evidence leave open. Importing this takes seconds."""

import asyncio
import logging
import secrets
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_ai import Agent, ToolOutput

from bot.config.settings import Settings
from bot.enrich.findings import Consultation, ModelRatings
from bot.issue.reading import Reading
from bot.llm.budget import Budget
from bot.llm.failures import retrying
from bot.llm.provider import connect
from bot.llm.window import ContextWindow

log = logging.getLogger(__name__)

_SECONDS = 180  # Enough to think, and to wait out a rate limit.
_AREAS_OFFERED = 100


def consult(reading: Reading, areas: Sequence[str], settings: Settings) -> Consultation:
    """Raises `VerdictError` for settings that can't work. Any other failure gives no opinion."""
    templates = Environment(
        loader=PackageLoader(__package__, "prompts"), undefined=StrictUndefined, trim_blocks=True
    )
    instructions = templates.get_template("instructions.md.jinja")
    model, budget = connect(settings), Budget(settings)
    agent = Agent(
        model,
        instructions=instructions.render(areas=[*areas][:_AREAS_OFFERED]),
        output_type=ToolOutput(ModelRatings, name="classify"),
        retries=1,
        capabilities=[budget, ContextWindow(settings, model), retrying()],
    )
    # The issue can't guess the tag, so it can't close the element that holds it.
    tag = f"issue-{secrets.token_hex(6)}"
    prompt = templates.get_template("issue.md.jinja").render(tag=tag, text=reading.text)

    async def ask() -> ModelRatings:
        async with agent, asyncio.timeout(min(_SECONDS, settings.model_max_seconds)):
            return (await agent.run(prompt, usage=budget.usage, usage_limits=budget.limits)).output

    opinion = None
    try:
        opinion = asyncio.run(ask())
    except Exception as error:
        log.warning("The model gave no classification: %s: %.300s", type(error).__name__, error)
    return Consultation(opinion=opinion, cost=budget.cost())
