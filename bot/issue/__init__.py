"""An issue as data: its snapshot, and what can be read from its text."""
