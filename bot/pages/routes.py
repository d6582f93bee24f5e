"""`GET /reports/...`."""

from aiohttp import web
from sqlalchemy import Engine

from bot.settings import Settings


def add_pages(app: web.Application, settings: Settings, engine: Engine) -> None:
    """Serve the stored reports below `/reports/`."""
