"""Installs a JavaScript project's dependencies, and finds out which versions it got."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from bot.config.options import PATH, ToolchainConfig
from bot.workspace.checkout import CACHE, ENV, OUT, Checkout, inside
from bot.workspace.languages.commands import run_configured, useful_end
from bot.workspace.languages.javascript import lifecycle, manager_choice, versions
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.protocol import InstallError
from bot.workspace.registries import registry_setting
from bot.workspace.runtimes import Runtime

# Tests have no use for git hooks, nor for a browser that a package would download.
_SKIPPED_EXTRAS = {
    "HUSKY": "0",
    "CYPRESS_INSTALL_BINARY": "0",
    "ELECTRON_SKIP_BINARY_DOWNLOAD": "1",
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "PUPPETEER_SKIP_DOWNLOAD": "true",
}
_STALE_LOCKFILE = re.compile(
    r"ERR_PNPM_(OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)|are in sync|YN0028"
    r"|lockfile (needs to be updated|had changes)"
)
_SCRIPT_FAILED = re.compile(r'(?i)command failed|lifecycle|YN0009|script from ".*" exited')
_WITHDRAWN = re.compile(
    r"code (E404|E410|ETARGET)|ERR_PNPM_(FETCH_4(04|10)|NO_MATCHING_VERSION)"
    r"|\b404 \(?Not Found|\.tgz\S* - 404"
)
_BUN_THAT_FITS = "1.3"  # Earlier ones reserve more memory as they start than a test may have.
_OWN_COMMAND = f"give a command that works as `toolchain.install` in `{PATH}`"
_LIFECYCLE = {"preinstall", "install", "postinstall"}
_SURVEY = TypeAdapter(dict[str, dict[str, str]])
_SURVEYED = f"{OUT}/survey.json"


def read_survey(checkout: Checkout) -> dict[str, dict[str, str]]:
    """For each package's folder in the sandbox, the version of each of its dependencies."""
    return _SURVEY.validate_json(checkout.read(_SURVEYED) or "")


def tool_version(checkout: Checkout, package: str) -> str:
    """Empty unless `NodeInstaller.provide` has installed it."""
    manifest = checkout.read(f"{ENV}/lib/node_modules/{package}/package.json")
    return str(json.loads(manifest)["version"]) if manifest else ""


@dataclass
class NodeInstaller:
    checkout: Checkout
    packages: Packages
    manager: Manager  # It loses its lockfile if that can't be followed.
    node: Runtime
    compiler_settings: Mapping[str, str]
    setup: list[str] = field(default_factory=list)  # What was done, as lines for a maintainer.
    unprepared: list[Package] = field(default_factory=list)  # Their `prepare` is left to the build.

    def provide(self, tool: Manager) -> None:
        """Install the wanted version of a manager, or the nearest that runs on this Node."""
        self.checkout.env |= tool.environment
        if not tool.wanted:
            return
        version, obstacle = self._fetch(tool), f"on Node {self.node.version}"
        if tool.name == "bun" and not self._can_start_bun():
            version = self._fetch(replace(tool, wanted=_BUN_THAT_FITS))
            obstacle = "within the sandbox's limit on memory"
        self.setup.append(f"npm install --global {tool.package}@{version}")
        if not versions.satisfies(versions.parse(version), tool.wanted):
            self.checkout.notes.append(
                f"The project names {tool.name} `{tool.wanted}`, which can't run {obstacle}, "
                f"so {tool.name} {version} was used."
            )

    def _can_start_bun(self) -> bool:
        """Under the limits of a test, which are tighter than those of an install."""
        with self.checkout.scratch() as scratch:
            return scratch.run(["bun", "--eval", "0"], cwd=ENV, launched=False).ok

    def _fetch(self, tool: Manager) -> str:
        """Gives the version that it got."""
        kept = quote(f"{tool.name}@{tool.wanted}-{self.node.version}", safe="@")
        nearest = f"<={'.'.join(map(str, versions.parse(tool.wanted)))}"
        script = ["sh", f"{HELPERS}/install-manager.sh", tool.package, tool.wanted, nearest]
        done = self.checkout.setup(
            [*script, f"{CACHE}/managers/{kept}", ENV],
            env={"npm_config_cache": f"{CACHE}/npm"},
            cwd=ENV,  # Away from the repository's own settings for npm.
        )
        if not done.ok or not (version := tool_version(self.checkout, tool.package)):
            raise InstallError(
                f"{tool.name} `{tool.wanted}` could not be installed from the npm registry.",
                "Check `packageManager` in `package.json`, and the worker's way to the registry.",
                done.output,
            )
        return version

    def install(self, config: ToolchainConfig) -> None:
        root = self.packages.root.manifest
        if config.install:
            run_configured(self.checkout, "install", config.install, self.environment)
            self.setup.append(config.install.strip())
        elif self.packages.members or root.requirements or _LIFECYCLE & root.scripts.keys():
            self.unprepared = lifecycle.prepared_by_build(self.packages, self.manager)
            with lifecycle.without_prepare(self.checkout, self.unprepared):
                self._install_locked_if_possible()

    def add_peers(self, names: list[str]) -> None:
        """Add optional peer dependencies to each package that lacks them."""
        for package in self.packages.all:
            peers = package.manifest.optional_peers
            lacking = [n for n in names if n in peers and n not in package.manifest.requirements]
            specs = [f"{name}@{peers[name]}" for name in lacking]
            if lacking and self._run(self.manager.add_command(package, specs)) is not None:
                self.checkout.notes += [
                    f"The optional peer `{name}` would not install." for name in lacking
                ]

    @property
    def environment(self) -> dict[str, str]:
        """For commands that have the network."""
        env = {**_SKIPPED_EXTRAS, **self.compiler_settings, **self.manager.download_environment}
        if registry := registry_setting("npm_config_registry"):
            name = "YARN_NPM_REGISTRY_SERVER" if self.manager.is_berry else "pnpm_config_registry"
            env[name] = registry
        return env

    def survey(self) -> None:
        node = ["yarn", "node"] if self.manager.is_berry else ["node"]
        folders = [inside(package.folder) for package in self.packages.all]
        done = self.checkout.inspect([*node, f"{HELPERS}/survey.cjs", _SURVEYED, *folders])
        try:
            read_survey(self.checkout)
        except ValidationError:
            raise InstallError(
                "Node can't read the installed project.",
                f"Mend what the log names, or {_OWN_COMMAND}.",
                useful_end(done.output),
            ) from None

    def _install_locked_if_possible(self) -> None:
        checkout, lockfile = self.checkout, self.manager.lockfile
        if (output := self._run(command := self._install_command())) is None:
            return
        if not lockfile:
            raise _failure(command, output)
        if _WITHDRAWN.search(output):
            checkout.inspect(removal := ["rm", "-rf", lockfile, "node_modules"])
            self.setup.append(shlex.join(removal))
            why = "names a package that has left its registry, so all versions were chosen anew"
        elif not _STALE_LOCKFILE.search(output):
            raise _failure(command, output)
        elif manager_choice.ci_updates_lockfile(checkout.tree, checkout.root):
            why = "does not match `package.json`, so it was updated as the project's CI does"
        else:
            raise InstallError(
                f"`{lockfile}` does not match `package.json`.",
                f"Run `{self.manager.name} install` and commit the lockfile, or {_OWN_COMMAND}.",
                useful_end(output),
            )
        self.manager = replace(self.manager, lockfile=None)
        if (output := self._run(command := self._install_command())) is not None:
            raise _failure(command, output)
        checkout.notes.append(f"`{lockfile}` {why}.")

    def _install_command(self) -> list[str]:
        version = versions.parse(tool_version(self.checkout, self.manager.package))
        approvals = lifecycle.approvals(self.checkout.tree, self.packages, self.manager, version)
        return [*self.manager.install_command(), *approvals]

    def _run(self, command: list[str]) -> str | None:
        """Try each option that gets past a failure. The result is the log if none did."""
        checkout, notes, no_scripts = self.checkout, [], self.manager.without_scripts
        while not (done := checkout.setup(command, env=self.environment)).ok:
            if "ERESOLVE" in done.output:
                option = "--legacy-peer-deps"
                notes.append("Peer dependencies conflict, so npm did not check them.")
            else:
                option = no_scripts if _SCRIPT_FAILED.search(done.output) else ""
            if done.exceeded or not option or option in command:
                return done.output
            command.append(option)
        self.setup.append(shlex.join(command))
        if no_scripts in command:
            lines, failed = lifecycle.run_each(
                checkout, self.packages, self.manager, self.environment
            )
            self.setup += lines
            whose = f", and the project was installed without those of {', '.join(failed)}"
            notes.append(f"An install script failed{whose if failed else ' and was left out'}.")
        checkout.notes += notes
        return None


def _failure(command: list[str], output: str) -> InstallError:
    remedy = f"Mend what its log names, or {_OWN_COMMAND}."
    return InstallError(f"`{shlex.join(command)}` failed.", remedy, useful_end(output))
