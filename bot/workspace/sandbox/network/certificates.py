"""Lets the proxy open TLS to a registry that has a password, so that it can add that outside."""

import datetime
import ipaddress
import os
import ssl
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_PEM = serialization.Encoding.PEM
_VALID = datetime.timedelta(days=1)
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, False, False, False)


def operators_bundles() -> dict[str, Path]:
    """By the variables that name them."""
    named = {name: Path(os.environ.get(name, "")) for name in VARIABLES}
    return {name: path for name, path in named.items() if path.is_file()}


class StepAuthority:
    """A certificate authority that one step of an install trusts. Its keys are never on disk."""

    def __init__(self, hosts: Collection[str]) -> None:
        own, served = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        issuer, now = (
            x509.Name.from_rfc4514_string("CN=Verdict"),
            datetime.datetime.now(datetime.UTC),
        )

        def certify(
            subject: x509.Name, key: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType
        ) -> bytes:
            public, serial = key.public_key(), x509.random_serial_number()
            builder = x509.CertificateBuilder(
                issuer, subject, public, serial, now - _VALID, now + _VALID
            )
            for extension in (
                x509.BasicConstraints(ca=key is own, path_length=None),
                x509.SubjectKeyIdentifier.from_public_key(public),
                x509.AuthorityKeyIdentifier.from_issuer_public_key(own.public_key()),
                *more,
            ):
                is_critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
                builder = builder.add_extension(extension, is_critical)
            return builder.sign(own, hashes.SHA256()).public_bytes(_PEM)

        self._root = certify(issuer, own, _SIGNS_CERTIFICATES)
        names = x509.SubjectAlternativeName(map(_general_name, hosts))
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        self._chain = certify(x509.Name.from_rfc4514_string("CN=Registry"), served, names)
        self._chain += served.private_bytes(_PEM, *plain)

    def bundle(self) -> bytes:
        """All that the step trusts: what the worker does, and this authority."""
        system = ssl.get_default_verify_paths()
        files = [*Path(system.capath).glob("*.[0-9]")] if system.capath else []
        files += [Path(system.cafile or ""), *operators_bundles().values()]
        texts = dict.fromkeys(file.read_bytes() for file in files if file.is_file())
        return b"\n".join([*texts, self._root])

    @cached_property
    def inward(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with os.fdopen(os.memfd_create("chain"), "wb", buffering=0) as file:
            file.write(self._chain)
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    @cached_property
    def onward(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for bundle in {*operators_bundles().values()}:
            context.load_verify_locations(bundle)
        return context


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
