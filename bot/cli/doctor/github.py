"""The credentials, and what the App is allowed and told."""

import asyncio
from collections.abc import Iterator, Mapping

from bot.cli.doctor.diagnosis import Diagnosis
from bot.cli.setup.manifest import FIX_PERMISSIONS, PERMISSIONS, PULL_COMMENT_PERMISSIONS
from bot.config.settings import Settings
from bot.github.api.errors import RefusedError, UnavailableError
from bot.github.read.checkup import AppInstallation, AppStanding, Profile, read_standing, try_token
from bot.service.links import CALLBACK
from bot.support.errors import VerdictError
from handlers.routing import EVENTS

_WHERE = "under Permissions & events in the App's settings"


def examine_token(settings: Settings, token: str) -> Diagnosis:
    try:
        asyncio.run(try_token(settings, token))
    except RefusedError as error:
        cause = f"GitHub refuses it ({error.status}). Replace it, or unset it."
        return Diagnosis("FAIL", "GITHUB_TOKEN", cause)
    except UnavailableError as error:  # A run on local files needs no GitHub.
        return Diagnosis("note", "GITHUB_TOKEN", f"Not checked. {error}")
    return Diagnosis("ok", "GITHUB_TOKEN", f"accepted by {settings.github_api_url}")


def examine_app(settings: Settings) -> Iterator[Diagnosis]:
    file = settings.credentials_file
    if file.exists() and file.stat().st_mode & 0o077:
        yield Diagnosis("FAIL", "Credentials", f"Others can read them. Run `chmod 600 {file}`.")
    if not settings.webhook_secret:
        remedy = "VERDICT_WEBHOOK_SECRET is not set. Set it to the secret in the App's settings."
        yield Diagnosis("FAIL", "Credentials", remedy)
    try:
        standing = asyncio.run(read_standing(settings))
    except RefusedError as error:
        yield Diagnosis(
            "FAIL",
            "App",
            f"GitHub refuses App {settings.app_id} with this key ({error.status}). Check that "
            "VERDICT_APP_ID and VERDICT_PRIVATE_KEY are of one App, that neither App nor key has "
            "been deleted, and this machine's clock.",
        )
        return
    except VerdictError as error:
        yield Diagnosis("FAIL", "App", str(error))
        return
    profile = standing.profile
    yield Diagnosis("ok", "App", f"{profile.slug} (ID {settings.app_id})")
    yield from _permissions(profile)
    if missing := [event for event in EVENTS if event not in profile.events]:
        yield Diagnosis("FAIL", "Events", f"Subscribe to {', '.join(missing)} {_WHERE}.")
    else:
        yield Diagnosis("ok", "Events", ", ".join(EVENTS))
    yield _webhook(standing)
    yield from _sign_in(settings)
    yield from (_installation(each, profile) for each in standing.installations)
    if not standing.installations:
        remedy = f"Nowhere yet. Install it at {profile.html_url}/installations/new"
        yield Diagnosis("FAIL", "Installed", remedy)


def _listed(permissions: Mapping[str, str]) -> str:
    return ", ".join(f"{name}: {level}" for name, level in permissions.items())


def _permissions(profile: Profile) -> Iterator[Diagnosis]:
    if missing := profile.lacking(PERMISSIONS):
        yield Diagnosis("FAIL", "Permissions", f"Grant {_listed(missing)} {_WHERE}.")
    else:
        fixes = "no" if profile.lacking(FIX_PERMISSIONS) else "may open"
        granted = f"{_listed(profile.permissions)} ({fixes} draft pull requests)"
        if lacking := profile.lacking(PULL_COMMENT_PERMISSIONS):
            granted += f". To let it comment on pull requests, grant {_listed(lacking)}."
        yield Diagnosis("ok", "Permissions", granted)
    if unused := sorted(profile.permissions.keys() - PERMISSIONS.keys()):
        yield Diagnosis("note", "Permissions", f"Not needed: {', '.join(unused)}.")


def _sign_in(settings: Settings) -> Iterator[Diagnosis]:
    callback = f"{settings.public_url or 'https://HOST'}{CALLBACK}"
    if settings.client_id and settings.client_secret:
        yield Diagnosis("ok", "Sign-in", f"on. The App's callback URL must be {callback}")
    elif settings.client_id or settings.client_secret or settings.private_pages:
        yield Diagnosis(
            "FAIL" if settings.client_id or settings.client_secret else "note",
            "Sign-in",
            "Private pages are served only with both VERDICT_CLIENT_ID and VERDICT_CLIENT_SECRET. "
            f"Take them from the App's settings, and add the callback URL {callback} there.",
        )


def _webhook(standing: AppStanding) -> Diagnosis:
    url, latest = standing.webhook_url, standing.latest
    if not url:
        remedy = "It is off. Make it active in the App's settings, at https://HOST/webhook."
        return Diagnosis("FAIL", "Webhook", remedy)
    if latest is None:
        return Diagnosis("note", "Webhook", f"GitHub has sent no event to {url} lately.")
    if latest.arrived:
        return Diagnosis("ok", "Webhook", f"{url} took the latest event")
    if latest.was_redirected:
        remedy = f"{url} redirects, and GitHub does not follow. Give the App the final address."
        return Diagnosis("FAIL", "Webhook", remedy)
    remedy = (
        "Give VERDICT_WEBHOOK_SECRET and the App's settings the same secret"
        if latest.status_code == 401
        else "Check that Verdict is running and that this address leads to its /webhook"
    )
    return Diagnosis(
        "FAIL",
        "Webhook",
        f"The latest event did not reach {url} ({latest.status}). {remedy}, then redeliver it "
        "under Advanced in the App's settings.",
    )


def _installation(installation: AppInstallation, profile: Profile) -> Diagnosis:
    name, page = installation.owner, installation.html_url
    if installation.suspended_at:
        return Diagnosis("FAIL", "Installed", f"Suspended on {name}. Lift that at {page}")
    unheard = set(profile.events) - set(installation.events)
    if installation.lacking(profile.permissions) or unheard:
        remedy = f"{name} has yet to accept the App's new permissions or events, at {page}"
        return Diagnosis("FAIL", "Installed", remedy)
    return Diagnosis("ok", "Installed", f"on {name}")
