"""npm, pnpm and Yarn: which one a repository uses, and how to call it."""

import re
from dataclasses import dataclass

from bot.workspace.checkout import CACHE
from bot.workspace.languages.javascript import versions
from bot.workspace.languages.javascript.packages import Package, PackageJson
from bot.workspace.tree import Tree

_LOCKFILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("npm-shrinkwrap.json", "package-lock.json"),
}
# The major version that writes each format of lockfile, for a repository that names none.
_PNPM_BY_FORMAT = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_YARN_BY_FORMAT = {"4": "2", "5": "3", "6": "3"}

_PNPM_SETTINGS = {
    # Verdict has chosen the version, and the project is installed already.
    "manage_package_manager_versions": "false",
    "package_manager_strict": "false",
    "pm_on_fail": "ignore",
    "verify_deps_before_run": "false",
}
_PNPM_DOWNLOADS = {
    "store_dir": f"{CACHE}/pnpm/store",
    "cache_dir": f"{CACHE}/pnpm/cache",
    "package_import_method": "copy",  # A link would let a later write reach the cache.
}


@dataclass(frozen=True)
class Manager:
    name: str
    wanted: str  # A range of versions. Empty: the npm that comes with Node.
    lockfile: str | None

    @property
    def is_berry(self) -> bool:
        """Yarn 2 and later, which shares little but the name with Yarn 1."""
        return self.name == "yarn" and versions.parse(self.wanted) >= (2,)

    @property
    def new_lockfile(self) -> str:
        """Where an install without a lockfile writes one."""
        return _LOCKFILES[self.name][-1]

    @property
    def environment(self) -> dict[str, str]:
        """For every command in the checkout."""
        quiet = ("audit", "fund", "update_notifier")
        env = {f"npm_config_{name}": "false" for name in (*quiet, "engine_strict")}
        if self.name == "pnpm":
            env |= _for_pnpm(_PNPM_SETTINGS)
        elif self.is_berry:
            # Plug'n'Play reads archives while tests run, when the download cache is gone.
            env |= {"YARN_ENABLE_GLOBAL_CACHE": "false", "YARN_ENABLE_TELEMETRY": "false"}
        elif self.name == "yarn":
            env |= {"YARN_IGNORE_ENGINES": "true"}
        return env

    @property
    def download_environment(self) -> dict[str, str]:
        """For commands that have the network and the cache."""
        env = {"npm_config_cache": f"{CACHE}/npm"}
        if self.name == "pnpm":
            return env | _for_pnpm(_PNPM_DOWNLOADS)
        if self.is_berry:
            frozen = "true" if self.lockfile else "false"
            env |= {"YARN_ENABLE_IMMUTABLE_INSTALLS": frozen}
            return env | {"YARN_GLOBAL_FOLDER": f"{CACHE}/berry"}
        if self.name == "yarn":
            return env | {"YARN_CACHE_FOLDER": f"{CACHE}/yarn"}
        # The lockfile becomes the pins, even where .npmrc turns it off.
        return env | {"npm_config_package_lock": "true"}

    def install_command(self) -> list[str]:
        # Without a lockfile, a cached list of versions could be out of date.
        if self.name == "npm":
            return ["npm", "ci", "--prefer-offline"] if self.lockfile else ["npm", "install"]
        if self.is_berry:
            return ["yarn", "install", *(["--immutable"] if self.lockfile else [])]
        if self.lockfile:
            return [self.name, "install", "--frozen-lockfile", "--prefer-offline"]
        return [self.name, "install", *(["--no-frozen-lockfile"] if self.name == "pnpm" else [])]

    def add_command(self, package: Package, specs: list[str]) -> list[str]:
        if self.name == "npm":  # It would leave out what it knows as an optional peer.
            return [*self._in(package), "install", "--save-dev", *specs]
        at_root = [] if self.is_berry or package.folder else ["--ignore-workspace-root-check"]
        return [*self._in(package), "add", "-D", *at_root, *specs]

    def run_script(self, package: Package, script: str) -> list[str]:
        return [*self._in(package), "run", script]

    def run_program(self, package: Package, program: str) -> list[str]:
        """The command, given at the root, that runs an installed program in a package's folder."""
        if self.name == "npm":
            return ["npx", *self._in(package)[1:], program]
        if self.name == "pnpm":
            return [*self._in(package), "exec", program]
        if program == "node":
            return [*self._in(package), "node"]
        if not self.is_berry:
            return [*self._in(package), "run", program]
        from_root = [] if program in package.manifest.requirements else ["--top-level"]
        return [*self._in(package), "run", *from_root, "--binaries-only", program]

    def _in(self, package: Package) -> list[str]:
        option = {"npm": "--workspace", "pnpm": "--dir", "yarn": "--cwd"}[self.name]
        return [self.name, f"{option}={package.folder}"] if package.folder else [self.name]


def _for_pnpm(settings: dict[str, str]) -> dict[str, str]:
    """pnpm reads npm's variables up to version 10, and its own after that."""
    return {f"{p}_config_{key}": value for p in ("npm", "pnpm") for key, value in settings.items()}


def choose(tree: Tree, root: PackageJson) -> Manager:
    name, wanted = _named(root)
    if name not in _LOCKFILES:
        locked = (name for name, files in _LOCKFILES.items() if any(f in tree for f in files))
        name, wanted = next(locked, "pnpm" if "pnpm-workspace.yaml" in tree else "npm"), ""
    lockfile = next((file for file in _LOCKFILES[name] if file in tree), None)
    wanted = wanted or root.volta.get(name, "")
    if not wanted and name != "npm":
        wanted = _implied_version(tree, name, root.engines.get(name, ""))
    return Manager(name, wanted, lockfile)


def _named(root: PackageJson) -> tuple[str, str]:
    name, _, version = root.package_manager.partition("@")
    match root.dev_engines:
        case {"packageManager": {"name": str(other), "version": str(its_version)}} if not name:
            name, version = other, its_version
    # Anything but a range, such as a URL, is not the registry's to answer.
    is_range = re.fullmatch(r"[\^~<>=\d][\w.+^~<>=| -]*", version)
    return name, version.partition("+")[0] if is_range else ""


def _implied_version(tree: Tree, name: str, engine: str) -> str:
    lock = tree.read(_LOCKFILES[name][0]) or ""
    if name == "pnpm":
        written = re.search(r"^lockfileVersion: '?([\d.]+)", lock, re.MULTILINE)
        major = _PNPM_BY_FORMAT.get(written[1] if written else "", "10")
    elif written := re.search(r"^__metadata:\s+version: (\d+)", lock, re.MULTILINE):
        major = _YARN_BY_FORMAT.get(written[1], "4")
    else:
        major = "4" if ".yarnrc.yml" in tree else "1"
    return major if versions.satisfies((int(major), 999, 0), engine) else engine
