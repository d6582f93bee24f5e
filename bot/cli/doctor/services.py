"""The database and the model."""

import asyncio

from bot.cli.doctor.diagnosis import Diagnosis
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.support.errors import VerdictError

_MODEL_SECONDS = 60


def examine_database(settings: Settings) -> Diagnosis:
    from bot.store.database import connected, describe

    try:
        with connected(settings) as engine:
            return Diagnosis("ok", "Database", describe(engine))
    except VerdictError as error:
        return Diagnosis("FAIL", "Database", str(error))


def examine_model(settings: Settings) -> Diagnosis:
    """Sends one request of a few tokens."""
    from pydantic_ai.direct import model_request
    from pydantic_ai.exceptions import ModelHTTPError
    from pydantic_ai.messages import ModelRequest

    from bot.llm.provider import connect

    async def ask() -> None:
        question = [ModelRequest.user_text_prompt("Say OK.")]
        async with asyncio.timeout(_MODEL_SECONDS):
            await model_request(connect(settings), question, model_settings={"max_tokens": 64})

    try:
        asyncio.run(ask())
    except VerdictError as error:
        return Diagnosis("FAIL", "Model", str(error))
    except Exception as error:  # Each provider's library has errors of its own.
        status = error.status_code if isinstance(error, ModelHTTPError) else None
        remedy = {
            None: "Check the network and VERDICT_MODEL_BASE_URL.",
            401: "Check its API key.",
            403: "Check its API key.",
            404: "Check the name in VERDICT_MODEL, and VERDICT_MODEL_BASE_URL.",
            429: "Check the account's quota and billing.",
        }.get(status, "Check its key and name, or try again later.")
        cause = f"answered {status}" if status else "gave no usable answer"
        detail = Scrubber.for_settings(settings).text(str(error) or type(error).__name__)[:400]
        return Diagnosis("FAIL", "Model", f"{settings.model} {cause}. {remedy}", detail)
    return Diagnosis("ok", "Model", f"{settings.model} answered")
