"""What Go and Rust share in getting a compiler and its packages into the sandbox.

Nothing of a repository's has a say in what is mounted. It is only a compiler's own folders, and
never `~/.cargo` or `~/go`, where credentials and other projects' code are kept.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from bot.config.options import PATH
from bot.workspace.checkout import Checkout
from bot.workspace.languages.commands import useful_end
from bot.workspace.languages.protocol import InstallError
from bot.workspace.runtimes import Runtime

_ALREADY_MOUNTED = ("/usr/bin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib")
# Asking where a compiler is must not download another one.
_NO_DOWNLOADS = {"GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
_OUT_OF_REACH = re.compile(
    r"dial tcp|proxyconnect|i/o timeout|handshake|certificate|spurious network error"
    r"|(?:could not|couldn't|failed to) (?:resolve (?:host|proxy|address)|connect)"
    r"|(?:: |got )(?:40[37]|429|50\d)\b|proxy could not reach",
    re.IGNORECASE,
)


def ask(checkout: Checkout, usual_home: Path, program: str, *question: str) -> str:
    """The answer of the worker's program, or of the image's. Empty if there is none."""
    if checkout.in_image:
        env = _NO_DOWNLOADS | {"PATH": f"{checkout.env['PATH']}:{usual_home}/bin"}
        inside = checkout.inspect([program, *question], env=env, cwd="/")
        return inside.output.strip() if inside.ok else ""
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    if not (found := shutil.which(program, path=os.pathsep.join([*folders, f"{usual_home}/bin"]))):
        return ""
    # From the root, since a file in the current folder could choose the toolchain.
    env = os.environ | _NO_DOWNLOADS
    done = subprocess.run([found, *question], cwd="/", env=env, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def is_visible(checkout: Checkout, folder: Path) -> bool:
    """Whether the sandbox has a folder that `ask` named, with no mount of its own."""
    return checkout.in_image or any(folder.is_relative_to(each) for each in _ALREADY_MOUNTED)


def put_on_path(checkout: Checkout, compiler: Runtime) -> None:
    checkout.tools = list(dict.fromkeys([*checkout.tools, *compiler.mounts]))
    if compiler.prefix != "/usr":  # That is on PATH, and must not hide other languages' tools.
        checkout.provide(f"{compiler.prefix}/bin")


def has_c_compiler(checkout: Checkout) -> bool:
    return checkout.inspect(["sh", "-c", "command -v cc"]).ok


def download_error(output: str, registry: str, remedy: str) -> InstallError:
    """`remedy` is for a registry that is out of reach."""
    if _OUT_OF_REACH.search(output):
        return InstallError(f"The worker can't reach {registry}.", remedy, useful_end(output))
    remedy = f"Correct what the log names, or give `toolchain.install` in `{PATH}`."
    return InstallError("The dependencies could not be downloaded.", remedy, useful_end(output))
