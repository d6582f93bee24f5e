"""The scripts that run during an install: which may run, and which belong to the build instead."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from bot.workspace.checkout import REPO, Checkout, inside
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.javascript.versions import Version
from bot.workspace.tree import Tree

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_BUILDS = re.compile(r"build|compile|\b(tsc|tsup|tsdown|tshy|rollup|babel|webpack|vite)\b")
_DROP_PREPARE = """for (const path of process.argv.slice(1)) {
  const manifest = JSON.parse(fs.readFileSync(path, "utf8"));
  delete manifest.scripts.prepare;
  fs.writeFileSync(path, JSON.stringify(manifest, null, 2));
}"""
_PNPM_WITH_APPROVALS = (10,)
_OWN_APPROVALS = re.compile(r"(?i)(only|never)-?Built-?Dependencies|allow-?(All-?)?Builds")


def approvals(tree: Tree, packages: Packages, manager: Manager, version: Version) -> list[str]:
    """From version 10, pnpm builds only the dependencies that a project lists.

    A project with no list dates from before that, and needs them all built.
    """
    if manager.name != "pnpm" or version < _PNPM_WITH_APPROVALS:
        return []
    names = ("package.json", "pnpm-workspace.yaml", ".npmrc")
    texts = tree.read_many(map(packages.root.path, names)).values()
    has_list = any(map(_OWN_APPROVALS.search, texts))
    return [] if has_list else ["--config.dangerously-allow-all-builds=true"]


def prepared_by_build(packages: Packages, manager: Manager) -> list[Package]:
    """The packages whose `prepare` only builds, if no step of the install waits for that.

    Left in the install, it would read the sources, and so each commit would install anew.
    """
    found = [p for p in packages.all if _BUILDS.search(p.manifest.scripts.get("prepare", ""))]
    scripts = (pair for package in packages.all for pair in package.manifest.scripts.items())
    is_awaited = any(
        name in ("preprepare", "postprepare") or (name in _INSTALL_SCRIPTS and "prepare" in text)
        for name, text in scripts
    )
    # A manager links a member's programs, or copies a `file:` dependency, once they are built.
    is_linked = any(member.programs for member in packages.members) or any(
        spec.startswith("file:") for p in packages.all for spec in p.manifest.requirements.values()
    )
    return [] if is_awaited or is_linked or manager.is_berry else found


@contextmanager
def without_prepare(checkout: Checkout, packages: Sequence[Package]) -> Iterator[None]:
    """No manager has an option to leave out this one script."""
    manifests = [package.path("package.json") for package in packages]
    if manifests:
        checkout.inspect(["node", "-e", _DROP_PREPARE, "--", *manifests], cwd=REPO)
    yield
    if manifests:
        checkout.inspect(["git", "--literal-pathspecs", "restore", "--", *manifests], cwd=REPO)


def run_each(
    checkout: Checkout, packages: Packages, manager: Manager, env: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """After an install with no scripts, run them one by one, so that a bad one spoils no other.

    Gives the shell lines that worked, and the packages whose scripts failed.
    """
    folders = [inside(package.folder) for package in packages.all]
    listed = checkout.inspect(["node", f"{HELPERS}/scripted.cjs", *folders])
    names = listed.output.split() if listed.ok else []
    steps = [(name, manager.rebuild_command(name)) for name in names]
    steps += [
        (package.name or package.path("package.json"), manager.run_script(package, script))
        for package in (*packages.members, packages.root)
        for script in _INSTALL_SCRIPTS
        if script in package.manifest.scripts
    ]
    lines, failed = [], []
    for name, command in steps:
        if checkout.setup(command, env=env).ok:
            lines.append(shlex.join(command))
        else:
            failed.append(f"`{name}`")
    return lines, list(dict.fromkeys(failed))
