"""What Verdict reads from GitHub."""
