"""Signing in with GitHub. All that is kept is a signed cookie that names the visitor."""

import hmac
import json
import logging
import re
import secrets
import time
from typing import Any

from aiohttp import web

from bot.github.api.errors import GitHubError
from bot.github.api.oauth import OAuth, Visitor
from bot.server.pages.answers import notice, redirect

log = logging.getLogger(__name__)

SIGN_IN, SIGN_OUT = "sign-in", "sign-out"
_ATTEMPT, _SESSION = "verdict_sign_in", "verdict_visitor"
_SECONDS = {_ATTEMPT: 600, _SESSION: 8 * 3600}
_PAGE = re.compile(r"(?:[\w-][\w.-]{0,200}(?:/|\Z)){0,5}", re.ASCII)  # Stays below /reports/.
_AGAIN = "Open the page that you wanted again."


class SignIn:
    def __init__(self, oauth: OAuth) -> None:
        self._oauth = oauth

    def visitor(self, request: web.Request) -> Visitor | None:
        named = self._read(request, _SESSION)
        return Visitor(**named) if named else None

    async def start(self, request: web.Request) -> web.Response:
        page = request.query.get("next", "")
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        answer = redirect(str(self._oauth.authorize_url(state, verifier)))
        attempt = {
            "state": state,
            "verifier": verifier,
            "page": page if _PAGE.fullmatch(page) else "",
        }
        self._write(request, answer, _ATTEMPT, attempt)
        return answer

    async def finish(self, request: web.Request) -> web.Response:
        attempt, state = self._read(request, _ATTEMPT), request.query.get("state", "")
        if not (attempt and _is_same(state, attempt["state"])):
            return notice(403, f"This sign-in has expired, or began elsewhere. {_AGAIN}")
        if not (code := request.query.get("code")):
            return notice(403, f"GitHub did not sign you in. {_AGAIN}")
        try:
            visitor = await self._oauth.identify(code, attempt["verifier"])
        except GitHubError as error:
            log.warning("%s", error)
            return notice(502, f"GitHub did not confirm who you are. {_AGAIN}")
        answer = redirect(f"./{attempt['page']}")
        answer.del_cookie(_ATTEMPT, path="")
        self._write(request, answer, _SESSION, visitor.model_dump())
        return answer

    async def leave(self, _request: web.Request) -> web.Response:
        answer = redirect("./")
        answer.del_cookie(_SESSION, path="")
        return answer

    def _write(
        self, request: web.Request, answer: web.Response, name: str, content: dict[str, Any]
    ) -> None:
        text = json.dumps([time.time() + _SECONDS[name], content])
        packed = text.encode().hex()
        address = self._oauth.settings.public_url
        is_local = request.url.host in ("localhost", "127.0.0.1", "::1")
        answer.set_cookie(
            name,
            f"{packed}.{self._signature(name, packed)}",
            max_age=_SECONDS[name],
            path="",  # The browser then takes /reports/, below whatever path a proxy adds.
            httponly=True,
            samesite="Lax",
            secure=address.startswith("https:") if address else not is_local,
        )

    def _read(self, request: web.Request, name: str) -> dict[str, Any] | None:
        packed, _, signature = request.cookies.get(name, "").partition(".")
        if not _is_same(signature, self._signature(name, packed)):
            return None
        expires, content = json.loads(bytes.fromhex(packed))
        return content if time.time() < expires else None

    def _signature(self, name: str, packed: str) -> str:
        """Every web process has the client secret, and a new one signs everybody out."""
        signed = f"{name}={packed}".encode(errors="replace")
        return hmac.new(self._oauth.secret.encode(), signed, "sha256").hexdigest()


def _is_same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode())
