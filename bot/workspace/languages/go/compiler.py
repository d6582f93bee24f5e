"""Provides the Go that a project asks for: the worker's, the image's, or a download."""

import os
from pathlib import Path

from packaging.version import Version

from bot.workspace import runtimes
from bot.workspace.checkout import ENV, Checkout
from bot.workspace.languages import compilers
from bot.workspace.languages.go.modules import version_in
from bot.workspace.languages.protocol import Wanted
from bot.workspace.runtimes import Allowed, Pin, Runtime, RuntimeKind
from bot.workspace.sandbox.protocol import Mount
from bot.workspace.versions import numbers_in

# This package brings no C compiler of its own. It can still use the worker's.
GO = RuntimeKind("Go", "go-nocgo", ("go", "golang"), (".go-version",), oldest=(1, 18))
_MOUNTED_AT = "/verdict/go"
# What `go install` adds lands in the environment, and so on PATH.
_ENV = {"GOBIN": f"{ENV}/bin", "GOTOOLCHAIN": "local"}


def provide(checkout: Checkout, wanted: Wanted) -> Version:
    """Put the project's Go on PATH. Raises `MissingRuntimeError`."""
    least, named = (version_in(checkout.tree, checkout.root, word) for word in ("go", "toolchain"))
    text = f">={'.'.join(map(str, least))}" if least else ""
    go = runtimes.choose(
        checkout,
        GO,
        _local(checkout),
        allowed=Allowed(text, lambda version: (*version.release, 0) >= least),
        pin=Pin("toolchain", named) if named and named >= least else None,
        usual=least,
        wanted=wanted,
    )
    compilers.put_on_path(checkout, go)
    # conda-forge's build has cgo off, and the names of conda's own compilers built in.
    cgo = str(int(compilers.has_c_compiler(checkout)))
    checkout.env |= _ENV | {"CGO_ENABLED": cgo, "CC": "cc", "CXX": "c++"}
    return go.version


def lend(checkout: Checkout) -> None:
    """The worker's own Go, if it has one. A project in another language gets no download."""
    checkout.env |= _ENV
    for go in _local(checkout):
        compilers.put_on_path(checkout, go)


def _local(checkout: Checkout) -> list[Runtime]:
    home = Path(os.environ.get("GOROOT") or "/usr/local/go")
    answer = compilers.ask(checkout, home, "go", "env", "GOROOT", "GOVERSION")
    root, _, named = answer.partition("\n")
    if not (numbers := numbers_in(named)):
        return []
    version = Version(".".join(map(str, numbers)))
    if compilers.is_visible(checkout, Path(root)):
        return [Runtime(version, root)]
    return [Runtime(version, _MOUNTED_AT, (Mount(Path(root), _MOUNTED_AT),))]
