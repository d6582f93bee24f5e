"""Which failures of a request are tried again, and which mean that a setting is wrong.

pydantic-ai sorts every provider's errors into the same classes, whatever their HTTP status.
"""

from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.capabilities import RetryOnModelErrors

_ATTEMPTS = 4
_LONGEST_WAIT = 65  # Rate limits are mostly counted by the minute.


def retrying() -> RetryOnModelErrors[Any]:
    """Waits out rate limits, outages and broken connections, for as long as the provider asks."""
    return RetryOnModelErrors(max_attempts=_ATTEMPTS, max_delay=_LONGEST_WAIT)


def setting_to_correct(error: Exception) -> str | None:
    """The operator's next step, if no request can succeed with these settings."""
    match error:
        case exceptions.ModelAuthenticationError():
            return "Check the key, and that it may use this model."
        case exceptions.ModelNotFoundError():
            return "Check the name in VERDICT_MODEL, and VERDICT_MODEL_BASE_URL."
        case exceptions.ModelFeatureUnsupportedError():
            return "Choose a model that can call tools."
    return None


def what_happened(error: Exception) -> str:
    """A clause that is fit to publish, since it has none of the provider's own words."""
    match error:
        case exceptions.ModelRateLimitError():
            return "the provider rate-limited it"
        case exceptions.ModelQuotaExceededError():
            return "its quota or credit with the provider is used up"
        case exceptions.ModelContextWindowExceededError():
            return "the conversation does not fit its context window"
        case exceptions.OutputTokenLimitExceeded():
            return "an answer reached its limit on length (`VERDICT_MODEL_MAX_OUTPUT_TOKENS`)"
        case exceptions.ModelHTTPError():
            return f"the provider answered HTTP {error.status_code}"
        case exceptions.ModelConnectionError():
            return "the provider could not be reached"
        case TimeoutError():
            return "it did not answer in time"
    return "its answers could not be used"
