"""All that differs by language. `registry` lists the languages, and `detection` picks one."""

from bot.workspace.languages.detection import detect

__all__ = ["detect"]
