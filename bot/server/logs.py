"""The log of a running deployment."""

import logging

from dbos import error as dbos_error

from bot.errors import VerdictError


def configure_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    queue_log = logging.getLogger("dbos")
    queue_log.setLevel(logging.WARNING)
    queue_log.addHandler(logging.NullHandler())  # With no handler, dbos adds its own format.
    queue_log.addFilter(_one_line_if_foreseen)


def _one_line_if_foreseen(record: logging.LogRecord) -> bool:
    """Keep tracebacks for faults in Verdict. Other errors already say what to do."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, VerdictError | dbos_error.DBOSMaxStepRetriesExceeded):
        record.msg, record.args, record.exc_info = f"{record.getMessage()} {error}", (), None
    return True
