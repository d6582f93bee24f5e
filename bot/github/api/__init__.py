"""Requests to GitHub: credentials, limits, retries and the shapes of its answers."""
