"""Tries a report's test on a pull request or a patch. The result never decides a verdict."""
