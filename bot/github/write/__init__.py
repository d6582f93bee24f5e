"""What Verdict writes to GitHub. Whether it may is decided in `bot.service.policy`."""
