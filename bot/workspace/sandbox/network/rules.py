"""Where an install may connect. Nothing here opens a socket."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from os.path import commonpath

from yarl import URL

from bot.workspace.sandbox.network.certificates import StepAuthority

# On the sandbox's own loopback, and above the ports that the kernel hands out.
PROXY_PORT = 61_080

_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
# Clouds serve their machines' metadata here, and Python takes these for global addresses.
_NOT_PUBLIC = (ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24"))


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int

    @classmethod
    def of(cls, url: URL) -> "Endpoint":
        """Raises `ValueError` if the URL lacks either."""
        if not (url.raw_host and url.port):
            raise ValueError("it names no host and port")
        return cls(url.raw_host.lower(), url.port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class NetworkRules:
    """Public addresses are allowed, and these wherever they resolve."""

    # By what an install asks for. Each URL is as the operator gave it, less any password.
    registries: Mapping[Endpoint, URL] = field(default_factory=dict, repr=False)
    hosts: Sequence[str] = ()  # Each is HOST or HOST:PORT, where `*` stands for any text.
    logins: Sequence[URL] = field(default=(), repr=False)  # The registries' URLs that have one.
    authority: StepAuthority | None = None  # If any of those is an https:// one.

    def login_for(self, registry: URL, path: str = "/") -> URL | None:
        """One host may serve several registries, so the URL nearest to the path gives it."""
        own = (url for url in self.logins if Endpoint.of(url) == Endpoint.of(registry))
        path = f"/{path.lstrip('/')}"
        return max(own, key=lambda url: len(commonpath([url.raw_path, path])), default=None)

    def names(self, endpoint: Endpoint) -> bool:
        patterns = (host.lower().replace("[", "[[]") for host in self.hosts)
        forms = (str(endpoint), str(endpoint).rpartition(":")[0])
        is_listed = any(fnmatchcase(form, pattern) for pattern in patterns for form in forms)
        return is_listed or endpoint in self.registries


def is_public(address: str, own: Collection[str] = ()) -> bool:
    """`own` are this machine's addresses, which lead past any firewall in front of it."""
    found = _unwrapped(address)
    if found in map(_unwrapped, own) or any(found in network for network in _NOT_PUBLIC):
        return False
    is_unicast = found in _IPV6_UNICAST if found.version == 6 else not found.is_multicast
    return is_unicast and found.is_global


def is_loopback(host: str) -> bool:
    try:
        return _unwrapped(host).is_loopback
    except ValueError:
        return host == "localhost"


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that stands for an IPv4 one counts as that one."""
    found = ip_address(address.partition("%")[0])
    if isinstance(found, IPv4Address):
        return found
    if found in _NAT64:
        return IPv4Address(found.packed[-4:])
    return found.ipv4_mapped or found.sixtofour or found
