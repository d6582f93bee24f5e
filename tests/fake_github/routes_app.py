"""The App's own pages: registering it from a manifest, its installations and its deliveries."""

import html
import json
import secrets

from aiohttp import web
from yarl import URL

from tests.fake_github.rest import GITHUB, GRANT, Refusal, page_of
from tests.fake_github.server import private_key_pem
from tests.fake_github.state import TIME

routes = web.RouteTableDef()


def prepare(github):
    github.events = ["issues", "issue_comment", "pull_request", "repository"]
    github.installed = True
    github.accepted = None  # The installation's permissions, where they lag behind the App's.
    github.suspended = False
    github.gives_secret = True
    github.manifests = {}  # By their code, until it is used.
    github.owner = None


@routes.post("/settings/apps/new", name="site-personal")
@routes.post("/organizations/{org}/settings/apps/new", name="site-organization")
async def confirm_manifest(request):
    github, manifest = request.app[GITHUB], json.loads((await request.post())["manifest"])
    if not (manifest["url"] and manifest["hook_attributes"]["url"]) or len(manifest["name"]) > 34:
        return web.Response(status=422, text="The manifest is not valid.")
    code = secrets.token_hex(20)
    github.manifests[code] = manifest
    github.owner = request.match_info.get("org", "maintainer")
    back = URL(manifest["redirect_url"]).update_query(code=code, state=request.query["state"])
    link = f'<a href="{html.escape(str(back))}">Create GitHub App for {github.owner}</a>'
    return web.Response(text=link, content_type="text/html")


@routes.post("/app-manifests/{code}/conversions")
async def convert_manifest(request):
    github = request.app[GITHUB]
    if not (manifest := github.manifests.pop(request.match_info["code"], None)):
        raise Refusal(404, "Not Found")
    github.permissions, github.events = manifest["default_permissions"], manifest["default_events"]
    github.webhook_url = manifest["hook_attributes"]["url"]
    github.webhook_secret = secrets.token_hex(20) if github.gives_secret else None
    credentials = {"client_id": github.client_id, "client_secret": github.client_secret}
    credentials |= {"pem": private_key_pem(), "webhook_secret": github.webhook_secret}
    github.callback_urls = manifest.get("callback_urls", [])
    document = _app(github) | credentials
    return web.json_response(document, status=201)


def _app(github):
    document = github.documents.app(github.app_id, github.slug, github.permissions)
    return document | {"events": github.events}


@routes.get("/app")
async def get_app(request):
    return web.json_response(_app(request.app[GITHUB]))


@routes.get("/app/hook/config")
async def get_hook(request):
    url = request.app[GITHUB].webhook_url or "https://verdict.example/webhook"
    return web.json_response({"url": url, "content_type": "json", "secret": "********"})


@routes.patch("/app/hook/config")
async def change_hook(request):
    request.app[GITHUB].webhook_secret = (await request.json())["secret"]
    return await get_hook(request)


@routes.get("/app/installations")
async def list_installations(request):
    github = request.app[GITHUB]
    page = f"{github.documents.web_url}/settings/installations/{github.installation_id}"
    document = {
        **dict.fromkeys(["access_tokens_url", "html_url", "repositories_url"], page),
        **dict.fromkeys(["created_at", "updated_at"], TIME),
        **dict.fromkeys(["single_file_name", "suspended_by"]),
        "id": github.installation_id,
        "app_id": github.app_id,
        "app_slug": github.slug,
        "target_id": 1,
        "target_type": "Organization",
        "repository_selection": "all",
        "events": github.events,
        # The description wants a user and an enterprise in one.
        "account": github.documents.profile("acme") | {"name": "Acme", "slug": "acme"},
        "permissions": github.accepted or github.permissions,
        "suspended_at": TIME if github.suspended else None,
    }
    return page_of(request, [document] * github.installed, lambda each: each)


@routes.get("/rate_limit")
async def get_rate_limit(request):
    quota = {"limit": 5000 if request[GRANT] else 60, "remaining": 60, "reset": 0, "used": 0}
    return web.json_response({"resources": {"core": quota, "search": quota}})


def _attempt(github, delivery):
    failure = (
        f"Invalid HTTP Response: {delivery.status}" if delivery.status else "failed to connect"
    )
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": delivery.delivered_at,
        "redelivery": next(d for d in github.deliveries if d.guid == delivery.guid) is not delivery,
        "duration": 0.1,
        "status": "OK" if 200 <= delivery.status < 400 else failure,
        "status_code": delivery.status,
        "event": delivery.event,
        "action": delivery.payload.get("action"),
        "installation_id": github.installation_id,
        "repository_id": None,
    }


@routes.get("/app/hook/deliveries")
async def list_deliveries(request):
    github, size = request.app[GITHUB], min(int(request.query.get("per_page", 30)), 100)
    end = int(request.query.get("cursor", f"v1_{len(github.deliveries)}").removeprefix("v1_"))
    start = max(end - size, 0)
    link = f'<{request.url.update_query(cursor=f"v1_{start}")}>; rel="next"'
    page = [_attempt(github, delivery) for delivery in reversed(github.deliveries[start:end])]
    return web.json_response(page, headers={"Link": link} if start else {})


@routes.get("/app/hook/deliveries/{delivery_id}")
async def get_delivery(request):
    github, wanted = request.app[GITHUB], int(request.match_info["delivery_id"])
    if not (delivery := next((each for each in github.deliveries if each.id == wanted), None)):
        raise Refusal(404, "Not Found")
    exchange = {
        "request": {"headers": {}, "payload": delivery.payload},
        "response": {"headers": {}, "payload": None},
    }
    return web.json_response(_attempt(github, delivery) | exchange)
