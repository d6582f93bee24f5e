"""Finds the Node that a project asks for among those on this machine."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.checkout import Checkout
from bot.workspace.languages.javascript import versions
from bot.workspace.languages.javascript.packages import PackageJson
from bot.workspace.languages.protocol import NOTHING_WANTED, MissingRuntimeError, Wanted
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
class NodeRuntime:
    version: versions.Version
    prefix: Path | None  # None: the one in the sandbox's own image.

    def __str__(self) -> str:
        return f"Node {'.'.join(map(str, self.version))}"


def _installed() -> list[NodeRuntime]:
    """Those on PATH, then those of version managers. Each has npm beside it."""
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    for variable, default, prefixes in _VERSION_MANAGERS:
        home = Path(os.environ.get(variable) or default).expanduser()
        folders += sorted(home.glob(f"{prefixes}/bin"), reverse=True)
    found = []
    for program in dict.fromkeys((folder / "node").resolve() for folder in folders):
        # A version manager's shim resolves to some other place or name.
        is_real = program.match("bin/node") and program.with_name("npm").exists()
        if is_real and os.access(program, os.X_OK):
            answer = subprocess.run([program, "--version"], capture_output=True, text=True, env={})
            found.append(NodeRuntime(versions.parse(answer.stdout), program.parent.parent))
    return found


def _in_image(checkout: Checkout) -> list[NodeRuntime]:
    done = checkout.setup(["node", "--version"], network=False)
    return [NodeRuntime(versions.parse(done.output), None)] if done.ok else []


def provide(
    checkout: Checkout, root: PackageJson, wanted: Wanted = NOTHING_WANTED
) -> tuple[NodeRuntime, list[str]]:
    """Put the Node that best meets the project's wishes on PATH, and note each that it misses."""
    found = _in_image(checkout) if checkout.in_image else _installed()
    available = [node for node in found if node.version >= _OLDEST]
    if not available:
        raise MissingRuntimeError(
            f"This worker has no Node {_OLDEST[0]} or later with npm.",
            "Install both on Verdict's PATH, or in the image of a container sandbox.",
        )
    wishes = _wishes(checkout.tree, root)

    def misfit(node: NodeRuntime) -> tuple[list[bool], int]:
        missed = [not versions.satisfies(node.version, wish) for wish in wishes.values()]
        first = versions.parse(next(iter(wishes.values()), ""))
        return missed, abs(node.version[0] - first[0]) if first and missed[0] else 0

    node = min(available, key=misfit)
    if set(wishes) <= {"engines"} and node.version[:1] != wanted.version[:1]:
        allowed = (each for each in available if not any(misfit(each)[0]))
        if reporters := next((n for n in allowed if n.version[:1] == wanted.version[:1]), None):
            node, checkout.has_wanted_runtime = reporters, True
    if node.prefix:
        _mount(checkout, node.prefix)
    return node, [
        f"`{source}` asks for Node `{wish}`, but this worker ran {node}."
        for source, wish in wishes.items()
        if not versions.satisfies(node.version, wish)
    ]


def _mount(checkout: Checkout, prefix: Path) -> None:
    is_system = prefix in _SYSTEM_PREFIXES
    inside = str(prefix) if is_system else f"{_MOUNTED_AT}/{len(checkout.tools)}"
    # Not the whole prefix: its etc/npmrc may hold a token.
    names = [name for name in ("bin", "lib", "include") if (prefix / name).is_dir()]
    mounts = [] if is_system else [Mount(prefix / name, f"{inside}/{name}") for name in names]
    checkout.provide(f"{inside}/bin", mounts)
    checkout.env.pop("npm_config_nodedir", None)
    if (prefix / "include/node/node.h").exists():
        checkout.env["npm_config_nodedir"] = inside  # Spares node-gyp a download.


def _wishes(tree: Tree, root: PackageJson) -> dict[str, str]:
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
