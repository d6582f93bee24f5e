"""Installs and builds a JavaScript project, and finds out which versions it got."""

import json
import os
import shlex
from dataclasses import dataclass, field
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from bot.config.options import PATH, ToolchainConfig
from bot.workspace.checkout import CACHE, ENV, OUT, Checkout
from bot.workspace.languages.commands import run_configured, useful_end
from bot.workspace.languages.javascript import build, versions
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.languages.javascript.runtimes import NodeRuntime
from bot.workspace.languages.protocol import InstallError

# Tests have no use for git hooks, nor for a browser that a package would download.
_SKIPPED_EXTRAS = {
    "HUSKY": "0",
    "CYPRESS_INSTALL_BINARY": "0",
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "PUPPETEER_SKIP_DOWNLOAD": "true",
}
_STALE_LOCKFILE = (
    "ERR_PNPM_OUTDATED_LOCKFILE",
    "ERR_PNPM_LOCKFILE_CONFIG_MISMATCH",
    "are in sync",
    "lockfile needs to be updated",
    "YN0028",
)
_SCRIPT_FAILED = ("command failed", "lifecycle", "yn0009", "err_pnpm_ignored_builds")
_OWN_COMMAND = f"give a command that works as `toolchain.install` in `{PATH}`"
_SURVEY = TypeAdapter(dict[str, dict[str, str]])
_SURVEYED = f"{OUT}/survey.json"


def read_survey(checkout: Checkout) -> dict[str, dict[str, str]]:
    return _SURVEY.validate_json(checkout.read(_SURVEYED) or "")


@dataclass
class NodeInstaller:
    checkout: Checkout
    packages: Packages
    manager: Manager
    setup: list[str] = field(default_factory=list)  # What was done, as lines for a maintainer.
    notes: list[str] = field(default_factory=list)

    def provide_manager(self, node: NodeRuntime) -> None:
        """Install the wanted version, or the nearest that runs on `node`."""
        manager = self.manager
        self.checkout.env |= manager.environment
        uses_bun = any(name in self.checkout.tree for name in ("bun.lock", "bun.lockb"))
        if uses_bun and not manager.lockfile:
            self.notes.append(f"Bun is not supported, so {manager.name} chose the versions.")
        if not manager.wanted:
            return
        package = "@yarnpkg/cli-dist" if manager.is_berry else manager.name
        kept = quote(f"{manager.name}@{manager.wanted}-{node}", safe="@")
        nearest = f"<={'.'.join(map(str, versions.parse(manager.wanted)))}"
        script = ["sh", f"{HELPERS}/install-manager.sh", package, manager.wanted, nearest]
        done = self.checkout.setup(
            [*script, f"{CACHE}/managers/{kept}", ENV],
            env={"npm_config_cache": f"{CACHE}/npm"},
            cwd=ENV,  # Away from the repository's own settings for npm.
        )
        manifest = self.checkout.read(f"{ENV}/lib/node_modules/{package}/package.json")
        if not done.ok or not manifest:
            raise InstallError(
                f"{manager.name} `{manager.wanted}` could not be installed from the npm registry.",
                "Check `packageManager` in `package.json`, and the worker's way to the registry.",
                done.output,
            )
        version = str(json.loads(manifest)["version"])
        self.setup.append(f"npm install --global {package}@{version}")
        if not versions.satisfies(versions.parse(version), manager.wanted):
            self.notes.append(
                f"The project names {manager.name} `{manager.wanted}`, which can't run on {node}, "
                f"so {manager.name} {version} was used."
            )

    def install(self, config: ToolchainConfig) -> None:
        if config.install:
            run_configured(self.checkout, "install", config.install, self._environment())
            self.setup.append(config.install.strip())
        elif self.packages.members or self.packages.root.manifest.requirements:
            self._run(self.manager.install_command())

    def add_peers(self, names: list[str]) -> None:
        """Add optional peer dependencies to each package that lacks them."""
        for package in self.packages.all:
            peers = package.manifest.optional_peers
            lacking = [n for n in names if n in peers and n not in package.manifest.requirements]
            specs = [f"{name}@{peers[name]}" for name in lacking]
            try:
                if lacking:
                    self._run(self.manager.add_command(package, specs))
            except InstallError:
                self.notes += [f"The optional peer `{name}` would not install." for name in lacking]

    def build(self, config: ToolchainConfig) -> None:
        checkout, tree = self.checkout, self.checkout.tree
        checkout.env["TURBO_TELEMETRY_DISABLED"] = "1"
        if config.build:
            run_configured(checkout, "build", config.build)
            self.setup.append(config.build)
        if config.build or config.is_complete:
            return
        wanted = [package for package in self.packages.all if build.is_built(tree, package)]
        checks = [["ls", "--", *build.entry_files(tree, package)[:1]] for package in wanted]
        for command in build.commands(tree, self.packages, wanted, self.manager):
            line = shlex.join(command)
            if (done := checkout.build(command)).ok:
                self.setup.append(line)
            elif any(checkout.inspect(check).ok for check in checks):
                self.notes.append(f"`{line}` failed, so built files may be old or missing.")
            else:
                remedy = f"Give a command that works offline as `toolchain.build` in `{PATH}`."
                raise InstallError(f"`{line}` failed.", remedy, useful_end(done.output))

    def _run(self, command: list[str]) -> None:
        while not (done := self.checkout.setup(command, env=self._environment())).ok:
            option, note = self._way_round(done.output)
            if done.exceeded or not option or option in command:
                raise self._failure(command, done.output)
            command.append(option)
            self.notes.append(note)
        self.setup.append(shlex.join(command))

    def _way_round(self, output: str) -> tuple[str, str]:
        """An option that gets past this failure with the same versions, and a note on it."""
        if "ERESOLVE" in output:
            return "--legacy-peer-deps", "Peer dependencies conflict, so npm did not check them."
        if any(sign in output.lower() for sign in _SCRIPT_FAILED):
            option = "--mode=skip-build" if self.manager.is_berry else "--ignore-scripts"
            return option, "An install script failed, so the project was installed without any."
        return "", ""

    def _failure(self, command: list[str], output: str) -> InstallError:
        problem, step = f"`{shlex.join(command)}` failed.", "Mend what its log names"
        if any(sign in output for sign in _STALE_LOCKFILE):
            problem = f"`{self.manager.lockfile}` does not match `package.json`."
            step = f"Run `{self.manager.name} install` and commit the lockfile"
        return InstallError(problem, f"{step}, or {_OWN_COMMAND}.", useful_end(output))

    def _environment(self) -> dict[str, str]:
        env = _SKIPPED_EXTRAS | self.manager.download_environment
        if registry := os.environ.get("npm_config_registry"):  # noqa: SIM112
            name = "YARN_NPM_REGISTRY_SERVER" if self.manager.is_berry else "pnpm_config_registry"
            env[name] = registry
        return env

    def survey(self) -> dict[str, dict[str, str]]:
        """For each package's folder, the installed version of each of its dependencies."""
        node = ["yarn", "node"] if self.manager.is_berry else ["node"]
        folders = [package.folder for package in self.packages.all]
        done = self.checkout.inspect([*node, f"{HELPERS}/survey.cjs", _SURVEYED, *folders])
        try:
            return read_survey(self.checkout)
        except ValidationError:
            raise InstallError(
                "Node can't read the installed project.",
                f"Mend what the log names, or {_OWN_COMMAND}.",
                useful_end(done.output),
            ) from None
