"""What an answer from GitHub says about its rate limits."""

import json
import time
from collections.abc import Mapping
from typing import NamedTuple

from yarl import URL

from bot.support import metrics


class Limit(NamedTuple):
    seconds: float
    resource: str | None  # None for a secondary limit.


def resource_of(url: URL) -> str:
    """Search and GraphQL have quotas of their own."""
    parts = url.path.removeprefix("/api").removeprefix("/v3").split("/")
    return parts[1] if parts[1:2] in (["search"], ["graphql"]) else "core"


def report_quota(installation_id: int, url: URL, headers: Mapping[str, str]) -> None:
    left, reset = (headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "reset"))
    if left.isdecimal() and reset.isdecimal():
        resource = headers.get("x-ratelimit-resource") or resource_of(url)
        metrics.rate_limit_left(installation_id, resource, int(left), int(reset))


def limit_met(
    url: URL, status: int, headers: Mapping[str, str], body: bytes, attempt: int
) -> Limit | None:
    """How long GitHub wants us to wait, or None if this answer is not about a limit."""
    resource = resource_of(url)
    in_graphql = status == 200 and resource == "graphql" and _graphql_limit(body)
    if status not in (403, 429) and not in_graphql:
        return None
    if (retry_after := headers.get("retry-after", "")).isdecimal():
        return Limit(float(retry_after), None)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        # A clock that runs ahead of GitHub's must not use up the tries within seconds.
        return Limit(max(float(reset) - time.time() + 1, 5.0 * attempt), resource)
    if status != 403 or b"rate limit" in body.lower():
        return Limit(60.0 * 2 ** (attempt - 1), None)
    return None


def _graphql_limit(body: bytes) -> bool:
    """GraphQL reports a limit as an error inside a 200."""
    try:
        return any("RATE_LIMIT" in error["type"] for error in json.loads(body)["errors"])
    except (ValueError, LookupError, TypeError):
        return False
