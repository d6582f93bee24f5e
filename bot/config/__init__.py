"""The deployment's settings and a repository's options."""
