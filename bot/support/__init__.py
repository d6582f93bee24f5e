"""Small helpers that know nothing of issues or repositories."""
