"""Provides the Node that a project asks for: one on this machine, in an image, or a download."""

import os
import subprocess
from pathlib import Path

from packaging.version import Version

from bot.workspace import runtimes
from bot.workspace.checkout import Checkout
from bot.workspace.languages.javascript import versions
from bot.workspace.languages.javascript.packages import PackageJson
from bot.workspace.languages.protocol import MissingRuntimeError, Wanted
from bot.workspace.runtimes import Allowed, Pin, Runtime, RuntimeKind
from bot.workspace.sandbox.protocol import Mount

NODE = RuntimeKind(
    "Node",
    "nodejs",
    ("node", "nodejs"),
    (".nvmrc", ".node-version"),
    oldest=(18,),
    code_names={"hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"},
)
_USUAL = (24,)  # On a worker that has none.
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


def provide(checkout: Checkout, root: PackageJson, wanted: Wanted) -> Runtime:
    """Put the project's Node on PATH. Raises `MissingRuntimeError`."""
    local, ranges = _local(checkout), root.ranges_of("node")
    pinned = versions.parse(root.volta.get("node", ""))

    def choose(allowed: Allowed) -> Runtime:
        return runtimes.choose(
            checkout,
            NODE,
            local,
            allowed=allowed,
            pin=Pin("volta", pinned) if pinned else None,
            usual=local[0].version.release if local else _USUAL,
            wanted=wanted,
        )

    def admits(version: Version) -> bool:
        return all(versions.satisfies(version.release, each) for each in ranges)

    allowed = Allowed("` and `".join(ranges), admits)
    try:
        node = choose(allowed)
    except MissingRuntimeError:
        if not ranges:
            raise
        node = choose(runtimes.ANY)  # The range is advice, which npm too only warns of.
        asked = f"`package.json` asks for Node `{allowed.text}`"
        checkout.notes.append(f"{asked}, but Node {node.version} was used.")
    _put_on_path(checkout, node)
    return node


def lend(checkout: Checkout) -> None:
    """The worker's own Node, if it has one. A project in another language gets no download."""
    for node in _local(checkout)[:1]:
        checkout.tools += node.mounts
        _put_on_path(checkout, node)


def compiler_settings(checkout: Checkout, node: Runtime) -> dict[str, str]:
    """With these, node-gyp builds against Node's own headers and downloads none."""
    headers = f"{node.prefix}/include"
    if not checkout.inspect(["test", "-e", f"{headers}/node/node.h"]).ok:
        return {}
    env = {"npm_config_nodedir": node.prefix, "npm_package_config_node_gyp_nodedir": node.prefix}
    # conda-forge keeps the headers of libuv, OpenSSL and zlib beside Node's, not among them.
    is_system = Path(node.prefix) in _SYSTEM_PREFIXES
    return env | {"JOBS": "max"} | ({} if is_system else {"CPPFLAGS": f"-idirafter {headers}"})


def _put_on_path(checkout: Checkout, node: Runtime) -> None:
    checkout.tools = list(dict.fromkeys(checkout.tools))  # It may have been lent already.
    checkout.provide(f"{node.prefix}/bin")


def _local(checkout: Checkout) -> list[Runtime]:
    if not checkout.in_image:
        return installed()
    done = checkout.inspect(["node", "-p", "process.versions.node + ' ' + process.execPath"])
    version, _, program = done.output.strip().rpartition("\n")[2].partition(" ")
    return [Runtime(Version(version), str(Path(program).parent.parent))] if done.ok else []


def installed() -> list[Runtime]:
    """Those on PATH, then those of version managers. Each has npm beside it."""
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    for variable, default, prefixes in _VERSION_MANAGERS:
        home = Path(os.environ.get(variable) or default).expanduser()
        folders += sorted(home.glob(f"{prefixes}/bin"), reverse=True)
    programs = dict.fromkeys((folder / "node").resolve() for folder in folders)
    return [node for program in programs if (node := _on_host(program))]


def _on_host(program: Path) -> Runtime | None:
    # A version manager's shim resolves to some other place or name.
    is_real = program.match("bin/node") and os.access(program, os.X_OK)
    if not is_real or not program.with_name("npm").exists():
        return None
    answer = subprocess.run([program, "--version"], capture_output=True, text=True, env={})
    if not (numbers := versions.parse(answer.stdout)):
        return None
    version, prefix = Version(".".join(map(str, numbers))), program.parent.parent
    if prefix in _SYSTEM_PREFIXES:
        return Runtime(version, str(prefix))
    seen_at = f"{_MOUNTED_AT}/{version}"
    # Not the whole prefix: its etc/npmrc may hold a token.
    names = [name for name in ("bin", "lib", "include") if (prefix / name).is_dir()]
    return Runtime(version, seen_at, tuple(Mount(prefix / n, f"{seen_at}/{n}") for n in names))
