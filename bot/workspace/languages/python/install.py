"""Decides what goes into the environment, in which order, and what to do when a step fails."""

import re
from contextlib import suppress
from itertools import groupby

from bot.config.options import ToolchainConfig
from bot.workspace import layout
from bot.workspace.checkout import Checkout, inside
from bot.workspace.languages.commands import shell
from bot.workspace.languages.protocol import InstallError, Project, Wanted
from bot.workspace.languages.python import django_settings, extras, interpreters, requirements
from bot.workspace.languages.python.environment import VirtualEnvironment
from bot.workspace.languages.python.folders import siblings
from bot.workspace.languages.python.locked import install_locked, install_relocked, lockable
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.languages.python.runners import runner_of
from bot.workspace.languages.python.survey import Survey, take_survey

# From this minor version on, `python -m venv` leaves setuptools out too.
_WITHOUT_SETUPTOOLS = 12
_SETUPTOOLS = "setuptools<80"  # The last to have pkg_resources, with no warning at each import.
_GONE_FROM_REGISTRY = re.compile(
    r"\b(404|410)\b.{0,30}(Not Found|Gone)"
    r"|Unable to find installation candidates|No candidate is found"
)


class Installer:
    def __init__(
        self,
        checkout: Checkout,
        manifest: PythonManifest,
        config: ToolchainConfig,
        wanted: Wanted,
    ) -> None:
        self._checkout = checkout
        self._manifest = manifest
        self._config = config
        self._lockfile = None if config.install else manifest.lockfile
        self._notes = checkout.notes
        python = interpreters.choose(manifest, checkout, wanted)
        self._environment = VirtualEnvironment(checkout, python)

    def install(self, wanted_extras: list[str], start: str) -> Project:
        """`start` is the folder in which most tests start."""
        environment, config = self._environment, self._config
        # uv removes whatever its lockfile lacks.
        if self._lockfile != "uv.lock" and environment.python.version.minor < _WITHOUT_SETUPTOOLS:
            environment.add_bundled("setuptools", _SETUPTOOLS)
        if config.install:
            self._run_configured(config.install)
            environment.adopt_own()
        elif self._lockfile:
            self._install_locked()
        else:
            self._install_unlocked()
        added = self._add_extras(wanted_extras) if wanted_extras else []
        if config.build:
            self._build_configured(config.build)
        # Under any runner, since a test that is a plain function needs it.
        if not config.is_complete and not environment.has("pytest"):
            environment.install("pytest")
        survey = self._complete(inside(start))
        runner = runner_of(self._checkout.tree, start, config, survey.dependencies | survey.own)
        if runner == "django" and not config.test:
            self._name_django_settings(start)
        if survey.import_error:
            self._checkout.install_reads |= set(layout.source_files(self._checkout.tree))
            self._notes.append(f"Importing `{survey.modules[0]}` fails: `{survey.import_error}`.")
        return Project(
            language="python",
            runtime=f"Python {environment.python.version}",
            runner=runner,
            runner_version=survey.version(runner),
            setup=tuple(line for line, _ in groupby(environment.lines)),
            modules=survey.modules,
            programs=survey.programs,
            lockfile=self._lockfile,
            dependencies=survey.dependencies,
            is_locked=self._lockfile is not None,
            extras=tuple(added),
        )

    def _name_django_settings(self, start: str) -> None:
        checkout, name = self._checkout, django_settings.VARIABLE
        if name not in checkout.env and (module := django_settings.for_tests(checkout.tree, start)):
            checkout.env[name] = module
            self._environment.lines.append(f"export {name}={module}")

    def _install_locked(self) -> None:
        try:
            install_locked(self._environment, self._manifest)
        except InstallError as error:
            if not _GONE_FROM_REGISTRY.search(error.output):
                raise
            self._notes.append(
                f"A package in `{self._lockfile}` has left its registry, so the versions were "
                "resolved again."
            )
            install_relocked(self._environment, self._manifest)
            self._lockfile = None

    def _run_configured(self, script: str) -> None:
        self._environment.add_pip()
        self._environment.run(*shell(script), shown=script.strip().splitlines())

    def _build_configured(self, script: str) -> None:
        """One that needs the registry, as `pip install .` does, is a part of the install."""
        self._environment.add_pip()
        if self._checkout.build(shell(script)).ok:
            self._environment.lines += script.strip().splitlines()
        else:
            self._run_configured(script)

    def _add_extras(self, names: list[str]) -> list[str]:
        """Return those that were installed. The project is of use without them."""
        manifest, environment = self._manifest, self._environment
        try:
            if self._lockfile and lockable(manifest, names) == names:
                install_locked(environment, manifest, names)
                del environment.lines[-2]  # The same command, without the extras.
            elif manifest.has_build and not (self._lockfile or self._config.install):
                self._build(f".[{','.join(names)}]")
            else:
                declared = extras.declared(manifest)
                if names := [name for name in names if declared[name]]:
                    environment.install(*(str(each) for name in names for each in declared[name]))
        except InstallError:
            self._notes += [f"The `{name}` extra would not install." for name in names]
            return []
        return names

    def _install_unlocked(self) -> None:
        if wanted := requirements.for_tests(self._manifest):
            try:
                if wanted.extra:
                    self._install_project(f".[{wanted.extra}]")
                    return
                self._environment.install(*wanted.arguments)  # First: `setup.py` may import them.
            except InstallError:
                self._notes.append(f"The packages in {wanted.label} would not install.")
        self._install_project(".")

    def _install_project(self, target: str) -> None:
        manifest, environment = self._manifest, self._environment
        if manifest.has_build:
            self._build(target)
            return
        if manifest.table("project"):
            with suppress(InstallError):  # setuptools refuses to guess at an application's layout.
                environment.install("-e", target)
                return
        extra = target.strip(".[]")
        wanted = requirements.for_application(manifest)
        wanted += manifest.strings("project", "optional-dependencies", extra)
        if wanted:
            environment.install(*wanted)
        if "src" in manifest.tree.folders:
            self._checkout.env["PYTHONPATH"] += f":{inside(self._checkout.root)}/src"
            environment.lines.append('export PYTHONPATH="$PWD/src"')

    def _build(self, target: str) -> None:
        # Meson's editable install rebuilds at each import, with build tools that are gone by then.
        if self._manifest.string("build-system", "build-backend") != "mesonpy":
            with suppress(InstallError):
                self._environment.install("-e", target)
                return
        if not self._manifest.table("build-system"):
            with suppress(InstallError):  # As it was built before builds were isolated.
                self._environment.install(_SETUPTOOLS, "wheel")
                self._environment.install("--no-build-isolation", "-e", target)
                return
        self._environment.install(target)

    def _complete(self, start: str) -> Survey:
        """Add what the project takes for granted, and describe the result."""
        environment, manifest = self._environment, self._manifest
        detected = not (self._lockfile or self._config.install)
        survey = take_survey(self._checkout, start)
        wanted: list[tuple[str, ...]] = []
        if detected and survey.missing and requirements.RUNTIME_FILE in manifest.tree:
            wanted.append(("-r", requirements.RUNTIME_FILE))
        if survey.missing in ("pkg_resources", "setuptools", "distutils"):
            wanted.append((_SETUPTOOLS,))
        if detected:  # The registry's copy of a part of this repository is not the commit's code.
            parts = siblings(self._checkout.tree, self._checkout.root, survey.dependencies)
            wanted += [("--no-deps", "-e", folder) for folder in parts]
        for arguments in wanted:
            with suppress(InstallError):  # The note on the failed import says enough.
                environment.install(*arguments)
        return take_survey(self._checkout, start) if wanted else survey
