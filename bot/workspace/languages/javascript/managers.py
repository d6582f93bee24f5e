"""How to call npm, pnpm, Yarn and Bun. Every command is given in the project's folder."""

from dataclasses import dataclass

from bot.workspace.checkout import CACHE
from bot.workspace.languages.commands import from_root
from bot.workspace.languages.javascript import versions
from bot.workspace.languages.javascript.packages import Package

LOCKFILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("npm-shrinkwrap.json", "package-lock.json"),
}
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
    "strict_dep_builds": "false",  # What a project has not approved stays unbuilt, as it chose.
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
    def package(self) -> str:
        """On the npm registry."""
        return "@yarnpkg/cli-dist" if self.is_berry else self.name

    @property
    def without_scripts(self) -> str:
        return "--mode=skip-build" if self.is_berry else "--ignore-scripts"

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
        elif self.name == "bun":
            env |= {"DO_NOT_TRACK": "1"}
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
            # With these, which are for later Yarns, it would ignore NO_PROXY.
            env |= {"YARN_HTTP_PROXY": "", "YARN_HTTPS_PROXY": ""}
            return env | {"YARN_CACHE_FOLDER": f"{CACHE}/yarn"}
        if self.name == "bun":  # Its global store would leave links into the cache.
            return env | {"BUN_INSTALL_CACHE_DIR": f"{CACHE}/bun", "BUN_INSTALL_GLOBAL_STORE": "0"}
        return env

    def install_command(self) -> list[str]:
        # Without a lockfile, a cached list of versions could be out of date.
        if self.name == "npm":
            return ["npm", "ci", "--prefer-offline"] if self.lockfile else ["npm", "install"]
        if self.is_berry:
            return ["yarn", "install", *(["--immutable"] if self.lockfile else [])]
        if self.name == "bun":
            return ["bun", "install", *(["--frozen-lockfile"] if self.lockfile else [])]
        if self.lockfile:
            return [self.name, "install", "--frozen-lockfile", "--prefer-offline"]
        return [self.name, "install", *(["--no-frozen-lockfile"] if self.name == "pnpm" else [])]

    def add_command(self, package: Package, specs: list[str]) -> list[str]:
        if self.name == "npm":  # It would leave out what it knows as an optional peer.
            return [*self._in(package), "install", "--save-dev", *specs]
        if self.name == "bun":
            return [*self._in(package), "add", "--dev", *specs]
        at_root = [] if self.is_berry or package.is_member else ["--ignore-workspace-root-check"]
        return [*self._in(package), "add", "-D", *at_root, *specs]

    def rebuild_command(self, dependency: str) -> list[str]:
        """Yarn 1 and Bun have none, but npm can work on what they install."""
        if self.name == "pnpm":
            return ["pnpm", "rebuild", "--recursive", dependency]
        return ["yarn" if self.is_berry else "npm", "rebuild", dependency]

    def run_script(self, package: Package, script: str) -> list[str]:
        return [*self._in(package), "run", script]

    def run_program(self, package: Package, program: str) -> list[str]:
        """The command that runs an installed program in a package's folder."""
        if program == "bun" or (self.name == "bun" and program == "node"):
            return [*from_root(package.place, [program])]
        if self.name == "bun":
            return [*from_root(package.place, ["bunx", program])]
        if self.name == "npm":
            return ["npx", *self._in(package)[1:], program]
        if self.name == "pnpm":
            return [*self._in(package), "exec", program]
        if program == "node":
            return [*self._in(package), "node"]
        if not self.is_berry:
            return [*self._in(package), "run", program]
        top_level = [] if program in package.manifest.requirements else ["--top-level"]
        return [*self._in(package), "run", *top_level, "--binaries-only", program]

    def _in(self, package: Package) -> list[str]:
        if self.name == "bun":
            return [*from_root(package.place, ["bun"])]
        option = {"npm": "--workspace", "pnpm": "--dir", "yarn": "--cwd"}[self.name]
        return [self.name, f"{option}={package.place}"] if package.is_member else [self.name]


def _for_pnpm(settings: dict[str, str]) -> dict[str, str]:
    """pnpm reads npm's variables up to version 10, and its own after that."""
    return {f"{p}_config_{key}": value for p in ("npm", "pnpm") for key, value in settings.items()}
