"""Turns a triage's results into the report."""
