"""The database and the model."""

from bot.cli.doctor.diagnosis import Diagnosis
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.store.job_state import JobState
from bot.support.errors import VerdictError


def examine_database(settings: Settings) -> list[Diagnosis]:
    """And the faults that jobs wait for, which may be those of another machine."""
    from bot.queue.jobs import JobQueue
    from bot.store.database import connected, describe

    try:
        with connected(settings) as engine:
            findings, queue = [Diagnosis("ok", "Database", describe(engine))], JobQueue(engine)
            for fault, count in queue.held_up().items():
                for job in queue.find(states=[JobState.QUEUED], fault=fault, limit=1):
                    text = f"Waiting for the {fault}: {count}. On {job.worker}: {job.error}"
                    findings.append(Diagnosis("FAIL", "Jobs", text))
            return findings
    except VerdictError as error:
        return [Diagnosis("FAIL", "Database", str(error))]


def examine_model(settings: Settings) -> Diagnosis:
    """Has the model call a tool."""
    from bot.llm.budget import PRICE_ADVICE
    from bot.llm.checking import check_model

    try:
        checked = check_model(settings)
    except VerdictError as error:
        return Diagnosis("FAIL", "Model", str(error))
    except Exception as error:  # Each provider's library has errors of its own.
        detail = Scrubber.for_settings(settings).text(str(error) or type(error).__name__)[:400]
        return Diagnosis("FAIL", "Model", f"{settings.model} {_failure(error)}", detail)
    if checked.cut:
        return Diagnosis("FAIL", "Model", checked.cut)
    text = f"{settings.model} answered with a tool call"
    if checked.cost.price_assumed:
        return Diagnosis("note", "Model", f"{text}. {PRICE_ADVICE}")
    return Diagnosis("ok", "Model", text)


def _failure(error: Exception) -> str:
    from pydantic_ai import exceptions

    from bot.llm.failures import setting_to_correct, what_happened

    match error:
        case exceptions.OutputRetriesExceeded() | exceptions.ToolRetriesExceeded():
            return "did not call the tool. Choose a model, and a server, that can call tools."
        case exceptions.ModelRateLimitError() | exceptions.ModelQuotaExceededError():
            step = "Check the account's quota and billing."
        case exceptions.ModelContextWindowExceededError():
            step = "Give it a context window of 32,768 tokens or more."
        case exceptions.ModelHTTPError():
            step = "Check that it can call tools, or try again later."
        case _:
            step = "Check the network and VERDICT_MODEL_BASE_URL."
    return f"failed, because {what_happened(error)}. {setting_to_correct(error) or step}"
