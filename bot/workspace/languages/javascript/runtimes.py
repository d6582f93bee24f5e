"""Finds the Node that a project asks for among those on this machine."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.checkout import ENV, SYSTEM_PATH, Checkout
from bot.workspace.languages.javascript import versions
from bot.workspace.languages.javascript.packages import Manifest
from bot.workspace.languages.protocol import InstallError
from bot.workspace.sandbox import container
from bot.workspace.sandbox.protocol import Mount
from bot.workspace.tree import Tree

_OLDEST = (18,)
_MOUNTED_AT = "/verdict/node"
_SYSTEM_PREFIXES = (Path("/usr"), Path("/usr/local"))
# The variable that moves a version manager's folder, the default, and the prefixes inside it.
_VERSION_MANAGERS = (
    ("NVM_DIR", "~/.nvm", "versions/node/*"),
    ("FNM_DIR", "~/.local/share/fnm", "node-versions/*/installation"),
    ("VOLTA_HOME", "~/.volta", "tools/image/node/*"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/nodejs/*"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/node/*"),
    ("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache", "node/*/*"),
)
_CODE_NAMES = {"hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}


@dataclass(frozen=True)
class Node:
    version: versions.Version
    prefix: Path | None  # None: the one in the sandbox's own image.

    def __str__(self) -> str:
        return f"Node {'.'.join(map(str, self.version))}"


def _installed() -> list[Node]:
    """Those on PATH, then those of version managers. Each has npm beside it."""
    programs = [(folder / "node").resolve() for folder in _program_folders()]
    found = []
    for program in dict.fromkeys(programs):
        # A version manager's shim resolves to some other place or name.
        is_real = program.match("bin/node") and program.with_name("npm").exists()
        if is_real and os.access(program, os.X_OK):
            answer = subprocess.run([program, "--version"], capture_output=True, text=True, env={})
            found.append(Node(versions.parse(answer.stdout), program.parent.parent))
    return found


def _in_image(checkout: Checkout) -> list[Node]:
    done = checkout.setup(["node", "--version"], network=False)
    return [Node(versions.parse(done.output), None)] if done.ok else []


def _program_folders() -> Iterator[Path]:
    yield from (Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
    for variable, default, prefixes in _VERSION_MANAGERS:
        home = Path(os.environ.get(variable) or default).expanduser()
        yield from sorted(home.glob(f"{prefixes}/bin"), reverse=True)


def provide(checkout: Checkout, root: Manifest) -> tuple[Node, list[str]]:
    """Put the Node that best meets the project's wishes on PATH, and note each that it misses."""
    found = _in_image(checkout) if container.in_image(checkout.env) else _installed()
    available = [node for node in found if node.version >= _OLDEST]
    if not available:
        raise InstallError(
            f"This worker has no Node {_OLDEST[0]} or later with npm.",
            "Install both on Verdict's PATH, or in the image of a container sandbox.",
        )
    wishes = _wishes(checkout.tree, root)

    def misfit(node: Node) -> tuple[list[bool], int]:
        missed = [not versions.satisfies(node.version, wanted) for wanted in wishes.values()]
        first = versions.parse(next(iter(wishes.values()), ""))
        return missed, abs(node.version[0] - first[0]) if first and missed[0] else 0

    node = min(available, key=misfit)
    own = [f"{_mount(checkout, node.prefix)}/bin"] if node.prefix else []
    checkout.env["PATH"] = ":".join([f"{ENV}/bin", *own, SYSTEM_PATH])
    return node, [
        f"`{source}` asks for Node `{wanted}`, but this worker ran {node}."
        for source, wanted in wishes.items()
        if not versions.satisfies(node.version, wanted)
    ]


def _mount(checkout: Checkout, prefix: Path) -> str:
    """Make a prefix visible in the sandbox, and return where it is there."""
    inside = str(prefix)
    if prefix not in _SYSTEM_PREFIXES:
        inside = _MOUNTED_AT
        # Not the whole prefix: its etc/npmrc may hold a token.
        folders = [name for name in ("bin", "lib", "include") if (prefix / name).is_dir()]
        checkout.tools += [Mount(prefix / name, f"{inside}/{name}") for name in folders]
    if (prefix / "include/node/node.h").exists():
        checkout.env["npm_config_nodedir"] = inside  # Spares node-gyp a download.
    return inside


def _wishes(tree: Tree, root: Manifest) -> dict[str, str]:
    """Where the project names a version, and the range that it names. The weightiest is first."""
    texts = tree.read_many([".nvmrc", ".node-version", ".tool-versions"])
    wishes = {}
    for name, text in texts.items():
        pattern = r"^node(?:js)? +(\S+)" if name == ".tool-versions" else r"^(?:lts/)?([^\s#]+)"
        if found := re.search(pattern, text, re.MULTILINE):
            wishes[name] = _CODE_NAMES.get(found[1].lower(), found[1])
    wishes |= {"volta": root.volta.get("node", ""), "engines": root.engines.get("node", "")}
    first_source = {wanted: source for source, wanted in reversed(wishes.items()) if wanted}
    return {
        source: wanted for source, wanted in wishes.items() if first_source.get(wanted) == source
    }
