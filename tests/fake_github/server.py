"""The one fake GitHub: a real HTTP server on loopback, in a thread of its own."""

import asyncio
import hashlib
import importlib
import json
import re
import socket
import threading
import time
import traceback
import uuid
from functools import cache
from pathlib import Path

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github import git_data
from tests.fake_github.documents import Documents
from tests.fake_github.faults import Faults
from tests.fake_github.graph import answer_query
from tests.fake_github.rest import GITHUB, GRANT, Refusal, error_response, routes
from tests.fake_github.state import Call, Grant, Repository
from tests.fake_github.webhooks import Webhooks, signed_headers

__all__ = ["FakeGitHub", "private_key_pem", "signed_headers"]


@cache
def _app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key_pem():
    form = serialization.PrivateFormat.TraditionalOpenSSL  # The form that GitHub hands out.
    pem = _app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return pem.decode()


def _route_modules():
    """Each routes_*.py has `routes`, and may have `prepare(github)` to add state of its own."""
    files = sorted(Path(__file__).parent.glob("routes_*.py"))
    return [importlib.import_module(f"tests.fake_github.{file.stem}") for file in files]


class FakeGitHub(Faults, Webhooks):
    """Given `schemas`, it notes in `violations` whatever departs from GitHub's descriptions."""

    app_id = 7
    slug = "verdict-test"
    bot = f"{slug}[bot]"
    installation_id = 100
    webhook_secret = "a secret that the fake and the App share"

    def __init__(self, schemas=None):
        super().__init__()
        self.schemas = schemas
        self.permissions = {"issues": "write", "contents": "read", "pull_requests": "read"}
        self.token_seconds = 3600
        self.webhook_url = None
        self.repositories = []
        self.tokens = {}
        self.deliveries = []
        self.calls = []
        self.violations = []

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.documents = Documents(self.url, "https://github.example")
        app = web.Application(middlewares=[self._observe])
        app[GITHUB] = self
        for module in _route_modules():
            app.add_routes(module.routes)
            if hasattr(module, "prepare"):
                module.prepare(self)
        app.add_routes([*routes, *git_data.routes, web.post("/graphql", answer_query)])
        app.router.add_route("*", "/{owner}/{repo}.git/{service:.+}", git_data.serve_git)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._runner.setup())
        self._run(web.SockSite(self._runner, listener).start())
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def environment(self):
        """The variables that make Verdict this GitHub's App."""
        return {
            "VERDICT_APP_ID": str(self.app_id),
            "VERDICT_PRIVATE_KEY": private_key_pem(),
            "VERDICT_WEBHOOK_SECRET": self.webhook_secret,
            "VERDICT_GITHUB_API_URL": self.url,
        }

    def add_repository(self, full_name="acme/widgets", **more):
        self.repositories.append(Repository(full_name, **more))
        return self.repositories[-1]

    def repository_named(self, name):
        current = [each for each in self.repositories if each.full_name.lower() == name.lower()]
        former = [each for each in self.repositories if name in each.former_names]
        if not (current or former):
            raise Refusal(404, "Not Found")
        return (current or former)[0]

    def add_token(self, login):
        token = f"ghp_{uuid.uuid4().hex}"
        self.tokens[token] = Grant(login)
        return token

    def expire_tokens(self):
        """End every installation token now, whatever its `expires_at` said."""
        for grant in self.tokens.values():
            if grant.login == self.bot:
                grant.expires = 0

    def calls_to(self, pattern):
        return [call for call in self.calls if re.search(pattern, str(call))]

    def writes(self):
        return [str(call) for call in self.calls_to("^(POST|PUT|PATCH|DELETE) /repos/")]

    @web.middleware
    async def _observe(self, request, handler):
        on_site = (request.match_info.route.name or "").startswith("site-")
        if on_site or "service" in request.match_info or request.path == "/favicon.ico":
            # Web pages and git's protocol are no part of the API.
            return await handler(request)
        token = request.headers.get("Authorization", "").partition(" ")[2] or None
        call = Call(request.method, request.path, json.loads(await request.read() or "null"), token)
        self.calls.append(call)
        fault = self._fault_for(str(call))
        if fault is None or fault.after_effect:
            response = await self._answer(request, handler, call)
        if fault:
            if fault.status is None and request.transport:
                request.transport.abort()
            response = error_response(fault.status or 500, fault.message, fault.headers)
            if fault.document is not None:
                response.text = json.dumps(fault.document)
        call.status = response.status
        while any(re.search(pattern, str(call)) for pattern in list(self.held)):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return response

    async def _answer(self, request, handler, call):
        limits = {}
        try:
            grant = request[GRANT] = self._authenticate(request.path, call.token)
            if grant:
                allowed, limits = self._spend(grant.login, request.path)
                if not allowed:
                    raise Refusal(403, "API rate limit exceeded")
            response = await handler(request)
        except Refusal as refusal:
            response = refusal.response
        except Exception:
            self.violations.append(f"{call}: the fake has no answer. {traceback.format_exc()}")
            raise
        response.headers.update(limits)
        if self.schemas and request.path != "/graphql":
            self.violations += self.schemas.check_exchange(request, call.body, response)
        if request.method == "GET" and response.status == 200:
            etag = response.headers["ETag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                return web.Response(status=304, headers=limits)
        return response

    def _authenticate(self, path, token):
        if path.split("/")[1] == "app":
            return self._check_jwt(token)
        if token is None or path.startswith("/applications/"):  # Those check the client secret.
            return None
        grant = self.tokens.get(token)
        if grant is None or grant.expires < time.time():
            raise Refusal(401, "Bad credentials")
        return grant

    def _check_jwt(self, token):
        try:
            claims = jwt.decode(token, _app_key().public_key(), ["RS256"], issuer=str(self.app_id))
        except jwt.InvalidTokenError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
