"""A conversation that is under way, in a form that outlasts the process."""

import json
import logging
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter

from bot.investigators.model.notebook import Notebook

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedConversation:
    """It ends with an answer whose tool calls the notebook does not hold yet.

    So resuming runs those calls, and asks for nothing that was paid for.
    """

    messages: list[ModelMessage] = field(default_factory=list)
    notebook: Notebook = field(default_factory=Notebook)

    def dump(self) -> str:
        messages = ModelMessagesTypeAdapter.dump_python(self.messages, mode="json")
        return json.dumps([messages, _notebooks().dump_python(self.notebook, mode="json")])

    @classmethod
    def load(cls, text: str) -> "SavedConversation":
        """An empty one, if another release of Verdict saved it in a form that this can't read."""
        try:
            messages, notebook = json.loads(text)
            return cls(
                ModelMessagesTypeAdapter.validate_python(messages),
                _notebooks().validate_python(notebook),
            )
        except ValueError as error:
            log.warning("The model's saved conversation can't be read: %.300s", error)
            return cls()


@cache
def _notebooks() -> TypeAdapter[Notebook]:
    return TypeAdapter(Notebook)
