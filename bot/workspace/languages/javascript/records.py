"""The reader for what `sandboxed/record.cjs` writes."""

from bot.workspace.languages.records import read_records

__all__ = ["read_records"]
