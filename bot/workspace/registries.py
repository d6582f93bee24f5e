"""The way to the package registries, as the operator has set it up."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from yarl import URL

from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.workspace.sandbox.network import certificates
from bot.workspace.sandbox.network.rules import PROXY_PORT, Endpoint, NetworkRules, is_loopback
from bot.workspace.sandbox.protocol import Mount, SandboxCommand

_REGISTRY_VARIABLES = (
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "npm_config_registry",
    "npm_config_prefer_offline",
    "GOPROXY",
)
# The default registries, by the variables that name a mirror of them. A site may also point
# these names at a cache of its own.
_DEFAULT_REGISTRIES = {
    ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"): (
        "pypi.org",
        "pypi.python.org",
        "files.pythonhosted.org",
    ),
    ("npm_config_registry",): ("registry.npmjs.org", "registry.yarnpkg.com"),
    ("GOPROXY",): ("proxy.golang.org", "sum.golang.org"),
    (): (
        *("repo.yarnpkg.com", "crates.io", "index.crates.io", "static.crates.io"),
        *("conda.anaconda.org", "repo.anaconda.com"),
        *("repo.maven.apache.org", "repo1.maven.org", "rubygems.org", "index.rubygems.org"),
    ),
}
_DEFAULT_HOSTS = [host for hosts in _DEFAULT_REGISTRIES.values() for host in hosts]
_BUNDLE = "/verdict/certificates/with-proxy.pem"
_BUNDLE_VARIABLES = (*certificates.VARIABLES, "GIT_SSL_CAINFO", "CURL_CA_BUNDLE")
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
    configured, env = _configured()
    registries = {Endpoint(host, 443): URL(f"https://{host}") for host in _in_use(env)}
    registries |= {endpoint: url.with_user(None) for endpoint, url in configured}
    env |= _THROUGH_PROXY
    if not any(is_loopback(endpoint.host) for endpoint in registries):
        # A build may talk to a server that it has started itself.
        env |= dict.fromkeys(["no_proxy", "NO_PROXY"], "localhost,127.0.0.1")
    mounts = list(command.mounts)
    for name, bundle in certificates.operators_bundles().items():
        env[name] = f"/verdict/certificates/{name}.pem"
        mounts.append(Mount(bundle, env[name]))
    logins = [(endpoint, url) for endpoint, url in configured if url.user or url.password]
    opened = {endpoint.host for endpoint, url in logins if url.scheme == "https"}
    # Old lockfiles name the default registries with `http://`.
    defaults = (f"{host}:{port}" for host in _DEFAULT_HOSTS for port in (80, 443))
    authority = certificates.StepAuthority(opened) if opened else None
    rules = NetworkRules(registries, [*hosts, *defaults], [url for _, url in logins], authority)
    return replace(command, env={**env, **command.env}, mounts=mounts, network=rules)


def trusting_the_proxy(command: SandboxCommand, folder: Path) -> SandboxCommand:
    """For a registry whose TLS the proxy opens. The file that this needs goes in `folder`."""
    if not (command.network and command.network.authority):
        return command
    bundle = Path(tempfile.mkdtemp(prefix="trust-", dir=folder), "bundle.pem")
    bundle.write_bytes(command.network.authority.bundle())
    bundle.chmod(0o644)
    env = {**command.env, **dict.fromkeys(_BUNDLE_VARIABLES, _BUNDLE)}
    return replace(command, env=env, mounts=[*command.mounts, Mount(bundle, _BUNDLE)])


def is_configured(registry: URL) -> bool:
    """Whether the operator has named it, and so expects it to be within reach."""
    return any(Endpoint.of(url) == Endpoint.of(registry) for _, url in _configured()[0])


def install_hosts(settings: Settings) -> list[str]:
    channel = _URL.fullmatch(settings.runtime_channel)
    mirror = [str(Endpoint.of(URL(channel[0])))] if channel else []
    return [*settings.install_hosts.replace(",", " ").split(), *mirror]


def registry_setting(name: str) -> str | None:
    """The value of one of the operator's variables, as an install may see it."""
    return _configured()[1].get(name)


def _in_use(env: Mapping[str, str]) -> Iterator[str]:
    """The default registries that have no mirror. A site that has one may well block the rest."""
    for variables, hosts in _DEFAULT_REGISTRIES.items():
        named = " ".join(env.get(name, "") for name in variables).strip()
        if not named or any(f"//{host}" in named for host in hosts):
            yield from hosts


def _configured() -> tuple[list[tuple[Endpoint, URL]], dict[str, str]]:
    """The operator's registries, by what an install asks for, and the variables that name them."""
    found: list[tuple[Endpoint, URL]] = []
    env = {}
    for name in _REGISTRY_VARIABLES:
        if name in os.environ:
            pattern = _URL_IN_LIST if name == "GOPROXY" else _URL
            env[name] = pattern.sub(partial(_register, found, name), os.environ[name])
    return found, env


def _register(registries: list[tuple[Endpoint, URL]], variable: str, found: re.Match[str]) -> str:
    """Gives the URL for the install to use. The proxy adds any password."""
    try:
        given = URL(found[0])
        shown = given.with_user(None)
        if variable == "GOPROXY" and is_loopback(Endpoint.of(given).host):
            shown = shown.with_host("localhost.")  # Go uses no proxy for the usual spellings.
        registries.append((Endpoint.of(shown), given))
    except ValueError:
        raise VerdictError(f"{variable} is not a valid URL. Correct it or unset it.") from None
    return found[0] if shown == given else str(shown)
