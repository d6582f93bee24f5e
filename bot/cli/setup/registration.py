"""Turn the code that GitHub's form gives into stored credentials."""

import secrets
from dataclasses import dataclass

from pydantic import BaseModel, SecretStr

from bot.cli.setup import credentials
from bot.config.settings import Settings
from bot.github.api.app import App
from bot.github.api.errors import GitHubError
from bot.github.api.token import token_client


class NewApp(BaseModel):
    id: int
    slug: str
    html_url: str
    pem: SecretStr
    client_id: str
    client_secret: SecretStr
    webhook_secret: SecretStr | None = None

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"


@dataclass
class Registration:
    """`complete` can be repeated after any failure: a code works once, so its answer is kept."""

    settings: Settings
    _app: NewApp | None = None
    _secret: str | None = None

    async def complete(self, code: str) -> NewApp:
        app = self._app = self._app or await self._convert(code)
        if self._secret is None:
            given = app.webhook_secret.get_secret_value() if app.webhook_secret else None
            secret = given or secrets.token_hex(32)
            credentials.store(self.settings.credentials_file, self._variables(app, secret))
            self._secret = secret
        if not app.webhook_secret:
            own = self.settings.model_copy(update={"app_id": str(app.id), "private_key": app.pem})
            async with App(own, longest_wait=0).own_client() as client:
                await client.patch("/app/hook/config", {"secret": self._secret})
        return app

    async def _convert(self, code: str) -> NewApp:
        async with token_client(self.settings, None) as client:
            try:
                path = "/app-manifests/{code}/conversions"
                return await client.create(NewApp, path, None, code=code)
            except GitHubError as error:
                # Whoever has an unused code can get the key.
                cause = str(error).replace(code, "CODE").partition(". Check that it still")[0]
                raise GitHubError(
                    f"GitHub did not hand over the App's key. {cause.rstrip('.')}. If reloading "
                    "the page does not help, delete the new App in GitHub's developer settings "
                    "and open the first link again."
                ) from None

    def _variables(self, app: NewApp, secret: str) -> dict[str, str]:
        variables = {
            "VERDICT_APP_ID": str(app.id),
            "VERDICT_PRIVATE_KEY": "\\n".join(app.pem.get_secret_value().splitlines()),
            "VERDICT_WEBHOOK_SECRET": secret,
            "VERDICT_CLIENT_ID": app.client_id,
            "VERDICT_CLIENT_SECRET": app.client_secret.get_secret_value(),
        }
        if "github_api_url" in self.settings.model_fields_set:
            variables["VERDICT_GITHUB_API_URL"] = self.settings.github_api_url
        return variables
