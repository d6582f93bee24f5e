"""Whether there is a ground for calling what a test shows a fault, or a sign that it is meant."""

from bot.verify.grounds.weigh import weigh

__all__ = ["weigh"]
