"""`verdict sweep`: triage every open issue of a repository."""
