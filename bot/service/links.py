"""Where a report's page is. Comments link there for ever, so the path survives a rename."""

from bot.config.settings import Settings

ROOT = "/reports/"
CALLBACK = f"{ROOT}signed-in"  # Where GitHub sends a visitor back to. Apps have it registered.


def page_url(settings: Settings, repository_id: int, number: int, *, private: bool) -> str | None:
    """The page's public address, or None if the deployment has none or won't serve the page."""
    if not settings.public_url or (private and not (settings.client_id or settings.private_pages)):
        return None
    return f"{settings.public_url}{ROOT}{repository_id}/{number}/"
