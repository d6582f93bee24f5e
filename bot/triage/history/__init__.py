"""What earlier commits say about a bug: when it came, and when it was fixed."""
