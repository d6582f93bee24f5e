"""The `verdict` command: arguments, the console, and files out."""
