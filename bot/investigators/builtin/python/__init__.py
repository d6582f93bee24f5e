"""Plans in Python."""

from bot.investigators.builtin.python.language import PythonLanguage

__all__ = ["PythonLanguage"]
