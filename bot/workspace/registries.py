"""The way to the package registries, as the operator has set it up."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from yarl import URL

from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.workspace.sandbox.network.rules import PROXY_PORT, Endpoint, NetworkRules, is_loopback
from bot.workspace.sandbox.protocol import Mount, SandboxCommand

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_REGISTRY_VARIABLES = (
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "npm_config_registry",
    "npm_config_prefer_offline",
    "GOPROXY",
)
# A site may point these names at a cache of its own.
_DEFAULT_REGISTRIES = (
    *("pypi.org", "pypi.python.org", "files.pythonhosted.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"),
    *("proxy.golang.org", "sum.golang.org"),
    *("crates.io", "index.crates.io", "static.crates.io"),
    *("conda.anaconda.org", "repo.anaconda.com"),
    *("repo.maven.apache.org", "repo1.maven.org", "rubygems.org", "index.rubygems.org"),
)
_URL = re.compile(r"https?://\S+")
_URL_IN_LIST = re.compile(r"https?://[^\s,|]+")
_PROXY = f"http://127.0.0.1:{PROXY_PORT}"
_THROUGH_PROXY = {
    **dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], _PROXY),
    # Yarn 2 and later, Node's own `fetch`, Java and Maven do not heed those by themselves.
    **dict.fromkeys(["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"], _PROXY),
    "NODE_USE_ENV_PROXY": "1",
    "JAVA_TOOL_OPTIONS": (
        f"-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={PROXY_PORT} "
        f"-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={PROXY_PORT} "
        "-Daether.connector.http.useSystemProperties=true"
    ),
}


def with_network(command: SandboxCommand, hosts: Sequence[str] = ()) -> SandboxCommand:
    """Add the operator's registries and certificates. Nothing else of the host's goes in.

    `hosts` are those that the command may reach besides.
    """
    registries, env = _registries()
    env |= _THROUGH_PROXY
    if not any(is_loopback(endpoint.host) for endpoint in registries):
        # A build may talk to a server that it has started itself.
        env |= dict.fromkeys(["no_proxy", "NO_PROXY"], "localhost,127.0.0.1")
    mounts = list(command.mounts)
    for name in _CERTIFICATE_VARIABLES:
        if (bundle := Path(os.environ.get(name, ""))).is_file():
            env[name] = f"/verdict/certificates/{name}.pem"
            mounts.append(Mount(bundle, env[name]))
    # Old lockfiles name the default registries with `http://`.
    rules = NetworkRules(registries, [*hosts, *(f"{host}:80" for host in _DEFAULT_REGISTRIES)])
    return replace(command, env={**env, **command.env}, mounts=mounts, network=rules)


def install_hosts(settings: Settings) -> list[str]:
    channel = _URL.fullmatch(settings.runtime_channel)
    mirror = [str(Endpoint.of(URL(channel[0])))] if channel else []
    return [*settings.install_hosts.replace(",", " ").split(), *mirror]


def registry_setting(name: str) -> str | None:
    """The value of one of the operator's variables, as an install may see it."""
    return _registries()[1].get(name)


def _registries() -> tuple[dict[Endpoint, URL], dict[str, str]]:
    """All registries, and the variables that name the configured ones to an install."""
    registries = {Endpoint(host, 443): URL(f"https://{host}") for host in _DEFAULT_REGISTRIES}
    env = {}
    for name in _REGISTRY_VARIABLES:
        if name in os.environ:
            pattern = _URL_IN_LIST if name == "GOPROXY" else _URL
            env[name] = pattern.sub(partial(_register, registries, name), os.environ[name])
    return registries, env


def _register(registries: dict[Endpoint, URL], variable: str, found: re.Match[str]) -> str:
    """Gives the URL for the install to use."""
    try:
        given = shown = URL(found[0])
        if given.scheme == "http":  # The proxy adds the password, which it can't do inside TLS.
            shown = shown.with_user(None)
        if variable == "GOPROXY" and is_loopback(Endpoint.of(given).host):
            shown = shown.with_host("localhost.")  # Go uses no proxy for the usual spellings.
        known = registries.get(Endpoint.of(shown))
        registries[Endpoint.of(shown)] = known if known and known.user else given
    except ValueError:
        raise VerdictError(f"{variable} is not a valid URL. Correct it or unset it.") from None
    return found[0] if shown == given else str(shown)
