"""Starts a repository's web application inside the sandbox, and tests it with Playwright."""
