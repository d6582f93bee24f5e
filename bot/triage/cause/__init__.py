"""Where a bug is, and whether its fix is simple."""
