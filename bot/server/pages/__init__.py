"""Stored reports as web pages: served by the app, or exported to a folder."""
