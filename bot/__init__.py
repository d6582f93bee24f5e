"""Verdict: answers a bug report with evidence."""
