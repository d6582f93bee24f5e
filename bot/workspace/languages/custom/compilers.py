"""Brings the operator's Go and Rust into the sandbox, wherever they are installed.

Nothing of a repository's has a say here. Only the compilers' own folders are mounted, and never
`~/.cargo` or `~/go`, where credentials and other projects' code are kept.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.checkout import ENV, Checkout
from bot.workspace.sandbox.protocol import Mount

_ALREADY_MOUNTED = ("/usr/bin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib")
# Asking where a compiler is must not download another one.
_NO_DOWNLOADS = {"GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}


@dataclass(frozen=True)
class Compiler:
    description: str  # "Go 1.22.1"
    manifest: str  # The file that marks a project in its language.
    lockfile: str


def provide(checkout: Checkout) -> list[Compiler]:
    """Put each that is installed on the checkout's PATH."""
    # What `go install` and `cargo install` add lands in the environment, and so on PATH.
    checkout.env |= {"GOBIN": f"{ENV}/bin", "CARGO_INSTALL_ROOT": ENV}
    return [] if checkout.in_image else list(filter(None, [_go(checkout), _rust(checkout)]))


def _go(checkout: Checkout) -> Compiler | None:
    program = _find("go", Path(os.environ.get("GOROOT") or "/usr/local/go"))
    if not program or not (root := _ask(program, "env", "GOROOT")):
        return None
    if _is_mounted(Path(root)):
        checkout.provide(f"{root}/bin")
    else:  # Some packagers keep the program apart from the rest.
        mounts = [Mount(Path(root), "/verdict/go"), Mount(program.resolve(), "/verdict/go-bin/go")]
        checkout.provide("/verdict/go-bin", mounts)
        checkout.env["GOROOT"] = "/verdict/go"
    return Compiler(f"Go {_version(_ask(program, 'version'))}", "go.mod", "go.sum")


def _rust(checkout: Checkout) -> Compiler | None:
    program = _find("rustc", Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"))
    if not program or not (root := _ask(program, "--print", "sysroot")):
        return None
    if not _is_mounted(Path(root, "bin")):
        folders = [name for name in ("bin", "lib", "libexec") if Path(root, name).is_dir()]
        mounts = [Mount(Path(root, name), f"/verdict/rust/{name}") for name in folders]
        checkout.provide("/verdict/rust/bin", mounts)
    elif root != "/usr":
        checkout.provide(f"{root}/bin")
    return Compiler(f"Rust {_version(_ask(program, '--version'))}", "Cargo.toml", "Cargo.lock")


def _find(name: str, usual_home: Path) -> Path | None:
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    found = shutil.which(name, path=os.pathsep.join([*folders, str(usual_home / "bin")]))
    return Path(found) if found else None


def _ask(program: Path, *question: str) -> str:
    # From the root, since a file in the current folder could choose the toolchain.
    env = os.environ | _NO_DOWNLOADS
    done = subprocess.run([program, *question], cwd="/", env=env, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def _version(answer: str) -> str:
    found = re.search(r"\d+\.[\d.]+", answer)
    return found[0] if found else "of unknown version"


def _is_mounted(folder: Path) -> bool:
    return any(folder.is_relative_to(system) for system in _ALREADY_MOUNTED)
