"""Investigators propose tests and findings. They never decide a verdict."""
