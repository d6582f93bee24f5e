"""The model investigator. Importing this package loads the model libraries, which takes seconds."""

from bot.investigators.model.investigator import ModelInvestigator

__all__ = ["ModelInvestigator"]
