"""Which package manager a project uses, and which version of it."""

import re

from bot.workspace import workflows
from bot.workspace.languages.javascript import versions
from bot.workspace.languages.javascript.managers import LOCKFILES, Manager
from bot.workspace.languages.javascript.packages import PackageJson, Packages
from bot.workspace.tree import Tree

# The major version that writes each format of lockfile, for a repository that names none.
_PNPM_BY_FORMAT = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_YARN_BY_FORMAT = {"4": "2", "5": "3", "6": "3"}
_SETUP_ACTIONS = {
    "pnpm": ("pnpm/action-setup", "version"),
    "bun": ("oven-sh/setup-bun", "bun-version"),
}
# Anything but a range, such as a URL, is not the registry's to answer.
_RANGE = re.compile(r"[\^~<>=\d][\w.^~<>=| *-]*")
_CALLS_BUN = re.compile(r"(?<![\w./:@-])bunx? ")
_FILES_OF_BUN = (".bun-version", "bunfig.toml")


def choose(tree: Tree, packages: Packages) -> Manager:
    folder, root = packages.root.folder, packages.root.manifest
    own = tree.below(folder)
    name = _declared(root)[0]
    if name not in LOCKFILES:
        locked = [name for name, files in LOCKFILES.items() if any(f in own for f in files)]
        called = {line.partition(" ")[0] for line in _ci_lines(tree, folder)} if locked[1:] else ()
        name = next(iter(sorted(locked, key=lambda name: name not in called)), "")
    if not name and "pnpm-workspace.yaml" in own:
        name = "pnpm"
    name = name or ("bun" if _names_bun(own, root) else "npm")
    lockfile = next((file for file in LOCKFILES[name] if file in own), None)
    return Manager(name, wanted_version(tree, packages, name), lockfile)


def needs_bun(tree: Tree, packages: Packages) -> bool:
    """A project that another manager installs may still build or test with Bun."""
    own = tree.below(packages.root.folder)
    return any(_names_bun(own, package.manifest) for package in packages.all)


def wanted_version(tree: Tree, packages: Packages, name: str) -> str:
    """A range. It is empty only for the npm that comes with Node."""
    folder, root = packages.root.folder, packages.root.manifest
    own, (declared, version) = tree.below(folder), _declared(root)
    named = [version if declared == name else "", root.volta.get(name, "")]
    for place in (own, tree):
        named += [place.read(".bun-version") or ""] if name == "bun" else []
        named += re.findall(rf"(?m)^{name} +(\S+)", place.read(".tool-versions") or "")
    action, key = _SETUP_ACTIONS.get(name, ("", ""))
    for job in workflows.testing(tree, folder):
        uses = (each for each in job.actions if each.name == action)
        named += [value for each in uses for value in job.expand(each.inputs.get(key, ""))]
    texts = (text.strip().removeprefix("v").partition("+")[0] for text in named)
    if wanted := next(filter(_RANGE.fullmatch, texts), ""):
        return wanted
    engine = next(filter(_RANGE.fullmatch, root.ranges_of(name)), "")
    if name in ("npm", "bun"):
        return "" if name == "npm" else engine or "1"
    major = _implied_major(own, name)
    return major if versions.satisfies((int(major), 999, 0), engine) else engine


def ci_updates_lockfile(tree: Tree, folder: str) -> bool:
    """Whether its CI installs in a way that overlooks a lockfile that is out of date."""
    lenient = (
        r"(npm|bun) (install|i)( +--(?!frozen|global)\S+)*|.* --no-(frozen-lockfile|immutable).*"
    )
    return any(re.fullmatch(lenient, line) for line in _ci_lines(tree, folder))


def _ci_lines(tree: Tree, folder: str) -> list[str]:
    lines = (line for job in workflows.testing(tree, folder) for line in job.lines)
    return [line.text for line in lines if line.folder == folder]


def _names_bun(own: Tree, manifest: PackageJson) -> bool:
    is_called = any(map(_CALLS_BUN.search, manifest.scripts.values()))
    is_only_engine = manifest.ranges_of("bun") and not manifest.ranges_of("node")
    return bool(is_called or is_only_engine or any(name in own for name in _FILES_OF_BUN))


def _declared(root: PackageJson) -> tuple[str, str]:
    name, _, version = root.package_manager.partition("@")
    return (
        (name, version) if name else next(iter(root.dev_tools("packageManager").items()), ("", ""))
    )


def _implied_major(own: Tree, name: str) -> str:
    lock = own.read(LOCKFILES[name][0]) or ""
    if name == "pnpm":
        written = re.search(r"^lockfileVersion: '?([\d.]+)", lock, re.MULTILINE)
        return _PNPM_BY_FORMAT.get(written[1] if written else "", "10")
    if written := re.search(r"^__metadata:\s+version: (\d+)", lock, re.MULTILINE):
        return _YARN_BY_FORMAT.get(written[1], "4")
    return "4" if ".yarnrc.yml" in own else "1"
