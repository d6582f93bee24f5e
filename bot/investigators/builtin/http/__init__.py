"""Reads the HTTP requests that a report quotes as data, and writes a test that sends them."""

from bot.investigators.builtin.http.investigate import investigate_requests

__all__ = ["investigate_requests"]
