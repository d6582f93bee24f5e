"""Trusted code on disk, and the only place where code is run."""
