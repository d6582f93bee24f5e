"""The deployment's settings, read once from the environment and then passed around."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ByteSize, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.support.errors import VerdictError

DEFAULT_DISK_BUDGET = ByteSize(20 * 10**9)
DEFAULT_JOB_MEMORY = ByteSize(8 * 10**9)
DEFAULT_JOB_DISK = ByteSize(10 * 10**9)


def _url(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in schemes or not (parts.hostname or parts.scheme == "file"):
            starts = " or ".join(f"{scheme}://" for scheme in schemes)
            raise ValueError(f"it must be a URL that starts with {starts}")
        return value.rstrip("/")

    return AfterValidator(check)


def _engine_and_image(value: str) -> str:
    if not re.fullmatch(r"(podman|docker):\w[\w./:@-]*", value):
        raise ValueError("it must be podman:IMAGE or docker:IMAGE")
    return value


def _pairs_of_repositories(value: str) -> str:
    pairs = value.replace(",", " ").split()
    if not all(re.fullmatch(r"[\w*-]+/[\w.*-]+:[\w*-]+/[\w.*-]+", pair) for pair in pairs):
        raise ValueError("it must list REPOSITORY:SUBMODULE pairs, such as acme/app:acme/lib")
    return value


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "verdict"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VERDICT_", env_ignore_empty=True, extra="ignore", frozen=True
    )

    app_id: str | None = None
    private_key: SecretStr | None = None  # PEM text, or a path to it.
    webhook_secret: SecretStr | None = None
    client_id: str | None = None  # With the secret, it lets people sign in to private pages.
    client_secret: SecretStr | None = None
    github_token: SecretStr | None = Field(None, validation_alias="GITHUB_TOKEN")
    github_api_url: Annotated[str, _url("https", "http")] = "https://api.github.com"
    github_git_url: Annotated[str, _url("https", "http", "file")] | None = None

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=_default_data_dir
    )
    disk_budget: ByteSize = DEFAULT_DISK_BUDGET  # For mirrors, caches, runtimes and environments.
    runtime_channel: str = "conda-forge"  # Or the URL of a mirror of it.
    runtime_downloads: bool = True
    install_hosts: str = ""  # Separated by commas. Installs may reach these, though not public.
    sandbox: Annotated[str, AfterValidator(_engine_and_image)] | None = None  # None: bubblewrap.
    chromium: str | None = None  # Its program. None: the one on PATH.
    database_url: SecretStr | None = Field(None, validation_alias="DATABASE_URL")
    host: str = "0.0.0.0"
    port: int = Field(8080, ge=0, le=65535, validation_alias="PORT")
    public_url: Annotated[str, _url("https", "http")] | None = None
    private_pages: bool = False  # Export the reports of private repositories too.
    metrics_token: SecretStr | None = None  # None: /metrics answers nobody.

    jobs_at_once: int = Field(2, ge=1)  # For each worker.
    job_memory: ByteSize = DEFAULT_JOB_MEMORY
    job_disk: ByteSize = DEFAULT_JOB_DISK
    retention_days: int = Field(30, ge=1)  # For finished jobs and logs.

    allowed_accounts: str = ""  # Separated by commas. Empty: every installation is served.
    private_submodules: Annotated[str, AfterValidator(_pairs_of_repositories)] = ""
    daily_runs_per_repository: int = Field(200, ge=0)
    daily_runs_per_author: int = Field(10, ge=0)
    daily_usd_per_repository: float = Field(20.0, ge=0)
    daily_usd_per_author: float = Field(5.0, ge=0)

    model: str | None = None
    model_base_url: Annotated[str, _url("https", "http")] | None = None
    model_api_key: SecretStr | None = None
    model_max_requests: int = Field(40, ge=1)
    model_max_tokens: int = Field(2_000_000, ge=1)
    model_max_usd: float = Field(2.0, gt=0)
    model_max_seconds: int = Field(1200, ge=1)
    model_max_output_tokens: int = Field(32_000, ge=1)  # For one answer, its thinking included.
    model_context_tokens: int | None = Field(None, ge=1024)  # None: what is known of the model.
    # Dollars for a million tokens. None: the model's known price, or else a high one.
    model_input_price: float | None = Field(None, ge=0, allow_inf_nan=False)
    model_output_price: float | None = Field(None, ge=0, allow_inf_nan=False)

    @property
    def credentials_file(self) -> Path:
        """Written by `verdict setup`. No sandbox sees the data folder."""
        return self.data_dir / "credentials.env"

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment, or raise a one-line error that names the wrong variable."""
        try:
            settings = cls(**overrides)
            # An App named in the environment must not be mixed with the stored one.
            if settings.app_id is None and os.path.isfile(settings.credentials_file):  # noqa: PTH113
                return cls(_env_file=settings.credentials_file, **overrides)
            return settings
        except (OSError, UnicodeError) as error:
            raise VerdictError(
                f"{settings.credentials_file} cannot be read ({type(error).__name__}). "
                "Run Verdict as the user who ran `verdict setup`."
            ) from None
        except ValidationError as error:
            problem = error.errors()[0]
            key = str(problem["loc"][0])
            name = key if key.isupper() else f"VERDICT_{key.upper()}"
            reason = problem["msg"].removeprefix("Value error, ")
            raise VerdictError(
                f"{name} is not valid: {reason[0].lower()}{reason[1:]}. Correct it or unset it."
            ) from None
