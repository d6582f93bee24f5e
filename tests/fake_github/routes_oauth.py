"""Signing in through the App. The browser is taken to be that of `github.signed_in`."""

import base64
import hashlib
import secrets

from aiohttp import web
from yarl import URL

from tests.fake_github.rest import GITHUB, Refusal
from tests.fake_github.state import Grant

routes = web.RouteTableDef()


def prepare(github):
    github.client_id, github.client_secret = "Iv1.0", secrets.token_hex(20)
    github.callback_urls = []
    github.signed_in = "maintainer"  # None declines to authorize the App.
    github.codes = {}  # To the login and the challenge, until it is used.


@routes.get("/login/oauth/authorize", name="site-authorize")
async def authorize(request):
    github, query = request.app[GITHUB], request.query
    callback = query.get("redirect_uri") or next(iter(github.callback_urls), None)
    if query["client_id"] != github.client_id or callback not in github.callback_urls:
        return web.Response(status=404, text="No App has this client id and callback URL.")
    answer = {"error": "access_denied"}
    if github.signed_in:
        answer = {"code": secrets.token_hex(10)}
        github.codes[answer["code"]] = github.signed_in, query["code_challenge"]
    raise web.HTTPFound(URL(callback).update_query(**answer, state=query["state"]))


@routes.post("/login/oauth/access_token", name="site-token")
async def exchange(request):
    github, form = request.app[GITHUB], await request.post()
    if (form["client_id"], form["client_secret"]) != (github.client_id, github.client_secret):
        return web.json_response({"error": "incorrect_client_credentials"})
    login, challenge = github.codes.pop(form["code"], (None, None))
    proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
    if proof.decode().rstrip("=") != challenge:
        return web.json_response({"error": "bad_verification_code"})
    token = f"ghu_{secrets.token_hex(18)}"
    github.tokens[token] = Grant(login)
    return web.json_response({"access_token": token, "token_type": "bearer", "scope": ""})


@routes.delete("/applications/{client_id}/token")
async def revoke(request):
    github = request.app[GITHUB]
    login = base64.b64encode(f"{github.client_id}:{github.client_secret}".encode()).decode()
    if request.headers.get("Authorization") != f"Basic {login}":
        raise Refusal(404, "Not Found")
    del github.tokens[(await request.json())["access_token"]]
    return web.Response(status=204)
