"""The way to the package registries, as the operator has set it up."""

import os
from pathlib import Path

from bot.workspace.git import PROXY_VARIABLES
from bot.workspace.sandbox.protocol import Mount

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_REGISTRY_VARIABLES = (
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "npm_config_registry",
    "npm_config_prefer_offline",
    "GOPROXY",
)


def download_settings() -> tuple[list[Mount], dict[str, str]]:
    """The operator's registries, proxies and certificates. Nothing else of the host's goes in."""
    names = _REGISTRY_VARIABLES + PROXY_VARIABLES
    env = {name: os.environ[name] for name in names if name in os.environ}
    mounts = []
    for name in _CERTIFICATE_VARIABLES:
        if (bundle := Path(os.environ.get(name, ""))).is_file():
            env[name] = f"/verdict/certificates/{name}.pem"
            mounts.append(Mount(bundle, env[name]))
    return mounts, env
