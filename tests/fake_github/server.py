"""The one fake GitHub: a real HTTP server on loopback, in a thread of its own."""

import asyncio
import hashlib
import hmac
import json
import re
import socket
import threading
import time
import traceback
import uuid
from contextlib import contextmanager
from functools import cache

import aiohttp
import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github import git_data
from tests.fake_github.documents import Documents
from tests.fake_github.graph import answer_query
from tests.fake_github.rest import GITHUB, GRANT, Refusal, error_response, routes
from tests.fake_github.state import Call, Fault, Grant, Repository


@cache
def _app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key_pem():
    form = serialization.PrivateFormat.TraditionalOpenSSL  # The form that GitHub hands out.
    pem = _app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return pem.decode()


def signed_headers(secret, event, body, delivery_id=None):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery_id or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }


class FakeGitHub:
    """Given `schemas`, it notes in `violations` whatever departs from GitHub's descriptions."""

    app_id = 7
    slug = "verdict-test"
    bot = f"{slug}[bot]"
    installation_id = 100
    webhook_secret = "a secret that the fake and the App share"

    def __init__(self, schemas=None):
        self.schemas = schemas
        self.permissions = {"issues": "write", "contents": "read", "pull_requests": "read"}
        self.token_seconds = 3600
        self.webhook_url = None
        self.repositories = []
        self.tokens = {}
        self.faults = []
        self.held = []
        self.calls = []
        self.violations = []

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.documents = Documents(self.url, "https://github.example")
        app = web.Application(middlewares=[self._observe])
        app[GITHUB] = self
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

    def fail(self, pattern, status, **more):
        self.faults.append(Fault(pattern, status, **more))

    @contextmanager
    def holding(self, pattern):
        """Requests that match take effect, but get no answer until the block ends."""
        self.held.append(pattern)
        try:
            yield
        finally:
            self.held.remove(pattern)

    def calls_to(self, pattern):
        return [call for call in self.calls if re.search(pattern, str(call))]

    def writes(self):
        return [str(call) for call in self.calls_to("^(POST|PUT|PATCH|DELETE) /repos/")]

    def opened_payload(self, issue):
        payload = self.documents.webhook("opened", issue, issue.author, self.installation_id)
        return self._checked("webhook-issues-opened", payload)

    def comment_payload(self, issue, comment):
        payload = self.documents.webhook("created", issue, comment.author, self.installation_id)
        payload["comment"] = self.documents.comment(issue, comment)
        return self._checked("webhook-issue-comment-created", payload)

    def _checked(self, schema_name, payload):
        if self.schemas:
            self.violations += self.schemas.check_webhook(schema_name, payload)
        return payload

    def deliver(self, event, payload, delivery_id=None):
        """Send a signed webhook, and return the status that it was answered with."""
        body = json.dumps(payload).encode()
        headers = signed_headers(self.webhook_secret, event, body, delivery_id)

        async def send():
            async with aiohttp.request(
                "POST", self.webhook_url, data=body, headers=headers
            ) as sent:
                return sent.status

        return self._run(send())

    def open_issue(self, repository, *arguments, **more):
        issue = repository.add_issue(*arguments, **more)
        assert self.deliver("issues", self.opened_payload(issue)) == 202
        return issue

    def write_comment(self, issue, author, body):
        comment = issue.add_comment(author, body)
        assert self.deliver("issue_comment", self.comment_payload(issue, comment)) in (200, 202)
        return comment

    @web.middleware
    async def _observe(self, request, handler):
        if "service" in request.match_info:  # Git's protocol is no part of the API.
            return await handler(request)
        token = request.headers.get("Authorization", "").partition(" ")[2] or None
        call = Call(request.method, request.path, json.loads(await request.read() or "null"), token)
        self.calls.append(call)
        fault = next((f for f in self.faults if f.times and re.search(f.pattern, str(call))), None)
        if fault is None or fault.after_effect:
            response = await self._answer(request, handler, call)
        if fault:
            fault.times -= 1
            if fault.status is None:
                request.transport.abort()
            response = error_response(fault.status or 500, fault.message, fault.headers)
            if fault.document is not None:
                response.text = json.dumps(fault.document)
        call.status = response.status
        while any(re.search(pattern, str(call)) for pattern in list(self.held)):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return response

    async def _answer(self, request, handler, call):
        try:
            request[GRANT] = self._authenticate(request.path, call.token)
            response = await handler(request)
        except Refusal as refusal:
            response = refusal.response
        except Exception:
            self.violations.append(f"{call}: the fake has no answer. {traceback.format_exc()}")
            raise
        if self.schemas and request.path != "/graphql":
            self.violations += self.schemas.check_exchange(request, call.body, response)
        if request.method == "GET" and response.status == 200:
            etag = response.headers["ETag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                return web.Response(status=304)
        return response

    def _authenticate(self, path, token):
        if path.split("/")[1] == "app":
            return self._check_jwt(token)
        if token is None:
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
