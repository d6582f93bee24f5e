"""The investigator that needs no model: a core that knows no language, and a folder for each."""

from bot.investigators.builtin.investigator import BuiltinInvestigator, reads_code_in

__all__ = ["BuiltinInvestigator", "reads_code_in"]
