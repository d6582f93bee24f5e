"""The headers of every answer below `/reports/`, and the answers that hold no page."""

from aiohttp import web

HEADERS = {
    "Cache-Control": "no-store",  # A repository can turn private.
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def notice(status: int, text: str) -> web.Response:
    return web.Response(status=status, text=f"{text}\n", headers=HEADERS)


def redirect(location: str) -> web.Response:
    return web.Response(status=302, headers=HEADERS | {"Location": location})
