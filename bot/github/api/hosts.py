"""Where the other services of a GitHub are, given its REST API."""

from urllib.parse import urlsplit

from bot.config.settings import Settings

API_VERSION = "2026-03-10"
_ENTERPRISE_SERVER_PATH = "/api/v3"


def web_url(api_url: str) -> str | None:
    """The site that people browse, or None for an API of unknown layout, such as a proxy."""
    if api_url.endswith(_ENTERPRISE_SERVER_PATH):
        return api_url.removesuffix(_ENTERPRISE_SERVER_PATH)
    parts = urlsplit(api_url)
    host = parts.netloc.lower()
    if host == "api.github.com" or (host.startswith("api.") and host.endswith(".ghe.com")):
        return f"{parts.scheme}://{host.removeprefix('api.')}"
    return None


def graphql_url(api_url: str) -> str:
    if api_url.endswith(_ENTERPRISE_SERVER_PATH):
        return f"{web_url(api_url)}/api/graphql"
    return f"{api_url}/graphql"


def version_header(api_url: str) -> dict[str, str]:
    """An Enterprise Server refuses a version that is newer than itself, so it chooses its own."""
    is_server = api_url.endswith(_ENTERPRISE_SERVER_PATH)
    return {} if is_server else {"x-github-api-version": API_VERSION}


def site_url(settings: Settings) -> str:
    """An API of unknown layout is taken to be the site too, so that github.com is never used."""
    return web_url(settings.github_api_url) or settings.github_api_url


def clone_url(settings: Settings, repository: str) -> str:
    """Built from the settings alone, so that no payload decides where a token is sent."""
    return f"{settings.github_git_url or site_url(settings)}/{repository}.git"
