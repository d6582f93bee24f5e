"""Provides the Rust that a project asks for, and the LLVM tools that read its coverage."""

import os
import posixpath
import re
from pathlib import Path, PurePosixPath

from packaging.version import Version

from bot.workspace import runtimes
from bot.workspace.checkout import ENV, Checkout
from bot.workspace.languages import compilers
from bot.workspace.languages.protocol import MissingRuntimeError, Wanted
from bot.workspace.languages.rust.crates import crates_of, manifest_in
from bot.workspace.runtimes import Allowed, Pin, Runtime, RuntimeKind
from bot.workspace.sandbox.protocol import Mount
from bot.workspace.tree import Tree
from bot.workspace.versions import Numbers, numbers_in
from bot.workspace.workflows import table

RUST = RuntimeKind("Rust", "rust", ("rust",), oldest=(1, 63))  # The first with `cargo --config`.
_LLVM = RuntimeKind("LLVM", "llvm-tools")
_MOUNTED_AT = "/verdict/rust"
# What `cargo install` adds lands in the environment, and so on PATH.
_ENV = {"CARGO_INSTALL_ROOT": ENV}
# It prints LLVM's major version, then the folder of its tools if rustup or the system has them.
_FIND_LLVM = """
libraries=$(rustc --print target-libdir)
ls "$libraries"/libprofiler_builtins-* >/dev/null
major=$(rustc -vV | sed -n 's/^LLVM version: \\([0-9]*\\).*/\\1/p')
echo "${major:?}"
for tools in "$libraries/../bin" "/usr/lib/llvm-$major/bin"; do
    if [ -x "$tools/llvm-cov" ]; then echo "$tools"; fi
done
"""


def provide(checkout: Checkout, wanted: Wanted) -> Version:
    """Put the project's Rust on PATH. Raises `MissingRuntimeError`."""
    least = _least(checkout.tree, checkout.root)
    source, channel = _channel(checkout.tree, checkout.root)
    text = f">={'.'.join(map(str, least))}" if least else ""
    rust = runtimes.choose(
        checkout,
        RUST,
        _local(checkout),
        allowed=Allowed(text, lambda version: version.release >= least),
        pin=Pin(source, numbers_in(channel)) if channel[:1].isdigit() else None,
        wanted=wanted,
    )
    compilers.put_on_path(checkout, rust)
    checkout.env |= _ENV
    if channel.startswith("nightly"):
        checkout.env["RUSTC_BOOTSTRAP"] = "1"
        used = f"Rust {rust.version} was used, with unstable features allowed"
        checkout.notes.append(f"`{source}` asks for a nightly Rust, but {used}.")
    if not compilers.has_c_compiler(checkout):  # Rust links through one. A download has its own.
        link = f'for gcc in {rust.prefix}/bin/*-gcc; do ln -s "$gcc" {ENV}/bin/cc; done'
        checkout.inspect(["sh", "-c", f"mkdir -p {ENV}/bin; {link}"])
    return rust.version


def lend(checkout: Checkout) -> None:
    """The worker's own Rust, if it has one. A project in another language gets no download."""
    checkout.env |= _ENV
    for rust in _local(checkout):
        compilers.put_on_path(checkout, rust)


def coverage_tools(checkout: Checkout) -> str | None:
    """Their folder. Only the tools of the compiler's own major version can read its profiles."""
    if not (found := checkout.inspect(["sh", "-ec", _FIND_LLVM])).ok:
        return None
    major, *folders = found.output.split()
    if folders:
        return folders[0]
    allowed = Allowed(major, lambda version: str(version.major) == major)
    try:
        return f"{runtimes.choose(checkout, _LLVM, [], allowed=allowed).prefix}/bin"
    except MissingRuntimeError:
        return None


def _least(tree: Tree, folder: str) -> Numbers:
    tables = [table(manifest_in(tree, folder).get("workspace"))]
    tables += [crate.manifest for crate in crates_of(tree, folder)]
    named = (table(each.get("package")).get("rust-version") for each in tables)
    return max((numbers_in(text) for text in named if isinstance(text, str)), default=())


def _channel(tree: Tree, folder: str) -> tuple[str, str]:
    """The nearest toolchain file, and the channel in it. An old one holds nothing else."""
    places = map(str, (folder, *PurePosixPath(folder).parents))
    names = ("rust-toolchain", "rust-toolchain.toml")
    paths = (posixpath.normpath(posixpath.join(place, name)) for place in places for name in names)
    for path, text in tree.read_many(paths).items():
        named = re.search(r"^\s*channel\s*=\s*['\"]([^'\"]*)", text, re.MULTILINE)
        return path, named[1] if named else text.strip()
    return "", ""


def _local(checkout: Checkout) -> list[Runtime]:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    root = compilers.ask(checkout, home, "rustc", "--print", "sysroot")
    if not root or not (numbers := numbers_in(compilers.ask(checkout, home, "rustc", "-V"))):
        return []
    version = Version(".".join(map(str, numbers)))
    if compilers.is_visible(checkout, Path(root, "bin")):
        return [Runtime(version, root)]
    folders = [name for name in ("bin", "lib", "libexec") if Path(root, name).is_dir()]
    mounts = tuple(Mount(Path(root, name), f"{_MOUNTED_AT}/{name}") for name in folders)
    return [Runtime(version, _MOUNTED_AT, mounts)]
