"""Plans in Python."""

from bot.investigators.builtin.python.language import PythonPlans

__all__ = ["PythonPlans"]
