"""Finds the issues of a repository that are related to one of them."""
