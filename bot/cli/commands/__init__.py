"""Subcommands of `verdict`. Each imports what it needs only when it runs."""
