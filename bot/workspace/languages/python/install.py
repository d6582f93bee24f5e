"""Decides what goes into the environment, in which order, and what to do when a step fails."""

from contextlib import suppress

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import OUT, REPO, Checkout
from bot.workspace.languages.commands import shell
from bot.workspace.languages.protocol import InstallError, Project, Wanted
from bot.workspace.languages.python import extras, interpreters, requirements
from bot.workspace.languages.python.environment import VirtualEnvironment
from bot.workspace.languages.python.locked import install_locked, lockable
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.languages.python.runners import configured_runner, own_runner
from bot.workspace.languages.python.survey import Survey, take_survey

# From this minor version on, `python -m venv` leaves setuptools out too.
_WITHOUT_SETUPTOOLS = 12
_SETUPTOOLS = "setuptools<80"  # The last to have pkg_resources, with no warning at each import.


class Installer:
    def __init__(
        self,
        checkout: Checkout,
        manifest: PythonManifest,
        config: ToolchainConfig,
        pins: str | None,
        wanted: Wanted,
    ) -> None:
        self._pins = pins
        self._checkout = checkout
        self._manifest = manifest
        self._config = config
        self._lockfile = None if config.install else manifest.lockfile
        python, self._notes = interpreters.choose(manifest, checkout, wanted)
        self._environment = VirtualEnvironment(checkout, python, repeat=bool(pins))

    def install(self, wanted_extras: list[str]) -> tuple[Project, Survey]:
        environment, config, pins = self._environment, self._config, self._pins
        if not self._lockfile and environment.python.minor < _WITHOUT_SETUPTOOLS:
            environment.add_bundled("setuptools", _SETUPTOOLS)
        if pins and not self._lockfile:
            # pip and uv keep an installed version that fits, so the steps below change nothing.
            self._checkout.write(f"{OUT}/pins.txt", pins)
            with suppress(InstallError):  # Some may be on an index that only those steps name.
                environment.install("--no-deps", "-r", f"{OUT}/pins.txt", show=False)
        if config.install:
            self._run_configured(config.install)
            environment.adopt_own()
        elif self._lockfile:
            install_locked(environment, self._manifest)
        else:
            self._install_unlocked()
        added = self._add_extras(wanted_extras) if wanted_extras else []
        if config.build:
            self._run_configured(config.build)
        # Under any runner, since a test that is a plain function needs it.
        if not config.is_complete and not environment.has("pytest"):
            environment.install("pytest")
        survey = self._complete()
        runner = (
            configured_runner(config.test) if config.test else own_runner(self._manifest, survey)
        )
        if missed := sorted(set((pins or "").split()) - set(survey.pins.split())):
            raise InstallError(
                f"A second install did not get `{missed[0]}`, as the first did.",
                "Try again, or commit a lockfile.",
            )
        if survey.import_error:
            self._notes.append(f"Importing `{survey.modules[0]}` fails: `{survey.import_error}`.")
        project = Project(
            language="python",
            runtime=f"Python {environment.python.version}",
            runner=runner,
            runner_version=survey.version(runner),
            setup=tuple(environment.lines),
            modules=survey.modules,
            programs=survey.programs,
            lockfile=self._lockfile,
            dependencies=survey.dependencies,
            pins=survey.pins,
            notes=tuple(self._notes),
            extras=tuple(added),
        )
        return project, survey

    def _run_configured(self, script: str) -> None:
        self._environment.add_pip()
        self._environment.run(*shell(script), shown=script.strip().splitlines())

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
            self._checkout.env["PYTHONPATH"] += f":{REPO}/src"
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

    def _complete(self) -> Survey:
        """Add what the project takes for granted, and describe the result."""
        environment, manifest = self._environment, self._manifest
        detected = not (self._lockfile or self._config.install)
        survey = take_survey(self._checkout)
        wanted: list[tuple[str, ...]] = []
        if detected and survey.missing and requirements.RUNTIME_FILE in manifest.tree:
            wanted.append(("-r", requirements.RUNTIME_FILE))
        if survey.missing in ("pkg_resources", "setuptools", "distutils"):
            wanted.append((_SETUPTOOLS,))
        for arguments in wanted:
            with suppress(InstallError):  # The note on the failed import says enough.
                environment.install(*arguments)
        return take_survey(self._checkout) if wanted else survey
