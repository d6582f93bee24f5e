"""Tells a registry's outage from a project that asks for what does not exist.

Only the configured registries count, and the default ones that have no mirror. Any other host may
be gone or blocked for good, so its silence is the project's own failure.
"""

import ssl
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from yarl import URL

from bot.support.errors import MachineError, MachineFault
from bot.workspace.registries import is_configured
from bot.workspace.sandbox.network.connections import operators_proxy
from bot.workspace.sandbox.network.rules import Endpoint, NetworkRules
from bot.workspace.sandbox.protocol import Completed

_SECONDS = 10
_OUT_OF_ORDER = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)
_REMEDY = "Wait for it, or set a mirror of it or HTTPS_PROXY on the worker"
_CHANNEL_REMEDY = (
    "Wait for it, name a mirror in VERDICT_RUNTIME_CHANNEL, or set VERDICT_RUNTIME_DOWNLOADS=false"
)


class _Unfollowed(HTTPRedirectHandler):
    """A registry's front page may lead to a website or a sign-in that the worker can't reach."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def during_step(done: Completed, rules: NetworkRules) -> MachineError | None:
    """The proxy can't see an error inside TLS, so after a failure those registries are asked."""
    failed = {outage.partition(" ")[0]: outage for outage in done.outages}
    missed = [url for url in rules.registries.values() if str(Endpoint.of(url)) in failed]
    if done.ok:
        # A tool may only have touched a default registry, which this site may block for good.
        missed = [url for url in missed if is_configured(url) or str(url) in done.tunnelled]
    asked = missed if done.ok else [*missed, *map(URL, done.tunnelled)]
    if trouble := next(filter(None, map(_trouble_at, asked)), None):
        return _outage(trouble, _REMEDY, lasts=True)
    # It answers us, so it has come back, or it fails only for what this project asks of it.
    return _outage(failed[str(Endpoint.of(missed[0]))], _REMEDY, lasts=False) if missed else None


def of_channel(channel: str) -> MachineError | None:
    from rattler import Channel

    url = URL(Channel(channel).base_url) / "noarch/repodata.json"
    trouble = _trouble_at(url) if url.scheme in ("http", "https") else None
    return _outage(trouble, _CHANNEL_REMEDY, lasts=True) if trouble else None


def _outage(trouble: str, remedy: str, *, lasts: bool) -> MachineError:
    text = f"The worker can't reach the registry at {trouble}. {remedy}."
    return MachineError(MachineFault.REGISTRY, text, lasts=lasts)


def _trouble_at(url: URL) -> str | None:
    """A refusal shows that a registry is up, so no password is sent."""
    endpoint = Endpoint.of(url)
    proxy = operators_proxy(endpoint, url.scheme)
    opener = build_opener(ProxyHandler({url.scheme: str(proxy)} if proxy else {}), _Unfollowed)
    try:
        with opener.open(Request(str(url.with_user(None)), method="HEAD"), timeout=_SECONDS):
            return None
    except HTTPError as answer:
        with closing(answer):
            is_out = answer.code in _OUT_OF_ORDER
            return f"{endpoint} (it answered {answer.code})" if is_out else None
    except (OSError, HTTPException) as error:
        # Installers may have been given a certificate that the worker itself does not trust.
        is_untrusted = isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)
        return None if is_untrusted else f"{endpoint} (it did not answer)"
