"""Finds things in trusted code without running it."""
