"""The log of a deployment: lines for a person on a terminal, and JSON anywhere else."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from bot.support.errors import VerdictError

_fields: ContextVar[Mapping[str, str]] = ContextVar("log_fields", default=MappingProxyType({}))
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]++\.eyJ[\w-]++\.[\w-]++")  # The App signs in with one.
_NO_NEWS = re.compile(
    "^(Asyncio task cancelled|Database connection failed"
    "|Exception (taking the|polling|listing queues))"
    "|was cancelled during execution"
)
# By name, since a web process loads none of these.
_INTERRUPTIONS = {
    "CancelledError",
    "DBOSAwaitedWorkflowCancelledError",
    "DBOSWorkflowCancelledError",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@contextmanager
def bound(**fields: object) -> Iterator[None]:
    """Add `fields` to each line logged inside, and by the tasks and `to_thread` calls begun there.

    The usual ones are `delivery` and `issue`. Inside a workflow, `job` is added unasked.
    """
    given = {name: str(value) for name, value in fields.items() if value is not None}
    token = _fields.set({**_fields.get(), **given})
    try:
        yield
    finally:
        _fields.reset(token)


def configure(scrub: Callable[[str], str]) -> None:
    """Send every logger to stderr. `scrub` takes the secrets out of a text."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(scrub, readable=sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("bot").setLevel(logging.INFO)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # Or dbos adds its own format.
    logging.getLogger("dbos").addFilter(_is_news)
    logging.captureWarnings(True)


def _is_news(record: logging.LogRecord) -> bool:
    """dbos warns of each job that is stopped on purpose, and of each poll during an outage."""
    error = record.exc_info[1] if record.exc_info else None
    return not (type(error).__name__ in _INTERRUPTIONS or _NO_NEWS.search(str(record.msg)))


def cause(error: BaseException) -> str:
    """One line on why the database failed, without the statement."""
    text = str(getattr(error, "orig", None) or error) or type(error).__name__
    return text.partition("\n")[0].rstrip(".") + "."


class Outage:
    """For a loop that must outlive errors: swallows them, and logs when they begin and end."""

    def __init__(self, log: logging.Logger, task: str) -> None:
        self._log = log
        self._task = task
        self.ongoing = False

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if error and not isinstance(error, Exception):
            return False
        if error and not self.ongoing:
            self._log.error("Cannot %s, and will keep trying: %s", self._task, cause(error))
        elif self.ongoing and not error:
            self._log.info("Able to %s again.", self._task)
        self.ongoing = error is not None
        return True


class Formatter(logging.Formatter):
    def __init__(self, scrub: Callable[[str], str], *, readable: bool) -> None:
        super().__init__()
        self._without_secrets = scrub
        self._readable = readable

    def _scrub(self, text: str) -> str:
        return _JWT.sub("[redacted]", self._without_secrets(text))

    def format(self, record: logging.LogRecord) -> str:
        message, trace = record.getMessage(), ""
        if record.exc_info and (error := record.exc_info[1]):
            if _is_foreseen(error):
                message = f"{message} {cause(error) if hasattr(error, 'orig') else error}"
            else:
                trace = self._scrub(self.formatException(record.exc_info))
        message = self._scrub(message)
        fields = {name: self._scrub(value) for name, value in (_job() | {**_fields.get()}).items()}
        time, level = datetime.fromtimestamp(record.created, UTC), record.levelname.lower()
        if self._readable:
            pairs = [f"{name}={value}" for name, value in fields.items()]
            line = "  ".join([f"{time.astimezone():%H:%M:%S} {level:<7} {message}", *pairs])
            return "\n".join(_CONTROL.sub(" ", each) for each in [line, *trace.splitlines()])
        line_fields = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": level,
            "message": message,
            **fields,
        }
        return json.dumps(line_fields | ({"traceback": trace} if trace else {}))


def _is_foreseen(error: BaseException) -> bool:
    """Tracebacks are for faults in Verdict. These errors already say what to do."""
    outages = ("DBOSMaxStepRetriesExceeded", "OperationalError")
    return isinstance(error, VerdictError) or type(error).__name__ in outages


def _job() -> dict[str, str]:
    queue = getattr(sys.modules.get("dbos"), "DBOS", None)  # A web process never loads it.
    return {"job": queue.workflow_id} if queue and queue.workflow_id else {}
