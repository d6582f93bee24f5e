"""Runs a script in a fresh tree, beside the started application."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from bot.workspace.application.browser import Playwright
from bot.workspace.application.programs import PACKAGES_ON_PATH, AppProgram
from bot.workspace.application.suite import OwnSuite, origin_of
from bot.workspace.checkout import OUT, REPO, Checkout, Scratch, inside
from bot.workspace.languages.commands import shell
from bot.workspace.languages.javascript import helpers
from bot.workspace.sandbox.protocol import Completed, Mount
from bot.workspace.services.instructions import typed
from bot.workspace.services.model import SetupCommand

SCRIPTS = "/verdict/application"
MOUNTS = (Mount(Path(__file__).with_name("sandboxed"), SCRIPTS), helpers.MOUNT)
START_SECONDS = 180
_BUILD_SECONDS = 600
_MOST_PATIENCE = 4


@dataclass(frozen=True)
class AppRig:
    """All that a run of the application needs."""

    checkout: Checkout  # Its projects' environments, and what the builds have made.
    playwright: Playwright
    chromium: str | None
    programs: tuple[AppProgram, ...] = ()  # In the order in which they start.
    unbuilt: Checkout | None = None  # The same without the builds. None: it has none yet.
    suite: OwnSuite | None = None
    suite_project: str | None = None  # Its Playwright project that uses Chromium.
    setup: tuple[str, ...] = ()  # What a maintainer types before the test's command.
    missing: tuple[str, ...] = ()  # Those of its projects that could not be installed or started.
    sees_server: bool = True  # Whether the lines that its servers run can be recorded.

    @property
    def is_built(self) -> bool:
        return self.unbuilt is not None

    def before_builds(self) -> "AppRig":
        return replace(self, checkout=self.unbuilt or self.checkout, unbuilt=None)

    def prepared(
        self, files: Mapping[str, str] | None = None, **plan: object
    ) -> AbstractContextManager[Scratch]:
        return self.checkout.scratch({**(files or {}), **self.plan_files(**plan)})

    def plan_files(self, **plan: object) -> dict[str, str]:
        """What the scripts in the sandbox read."""
        whole = {
            "programs": [*map(self._planned, self.programs)],
            "url": origin_of(self.programs) if self.programs else None,
            "seconds": START_SECONDS * patience(),
            "patience": patience(),
            "chromium": self.chromium,
            "playwright": self.playwright.folder,
            **plan,
        }
        return {f"{OUT}/plan.json": json.dumps(whole), f"{OUT}/current-test": ""}

    def build(self, scratch: Scratch) -> Completed | None:
        """Run the programs' builds, if they have any."""
        steps = [step for program in self.programs for step in self._builds(program)]
        lines = [typed(replace(step, text=_with_programs(step.text))) for step in steps]
        script = shell("\n".join(lines))
        return scratch.run(script, cwd=REPO, seconds=_BUILD_SECONDS) if steps else None

    def launch(
        self,
        scratch: Scratch,
        script: Sequence[str] = (),
        *,
        seconds: float = 0,
        cwd: str = REPO,
        mounts: Sequence[Mount] = (),
    ) -> Completed:
        """Start the application, and run a Node script, which has `seconds`."""
        argv = [self.playwright.node, f"{SCRIPTS}/launch.cjs", *script]
        env = {"UV_NO_SYNC": "1", "PYTHONUNBUFFERED": "1", "BROWSER": "none"}
        limit = (START_SECONDS + seconds) * patience()
        return scratch.run(argv, env=env, cwd=cwd, seconds=limit, mounts=mounts)

    def _builds(self, program: AppProgram) -> list[SetupCommand]:
        migrate = () if self.checkout.launcher else program.migrate
        return [*program.build, *(SetupCommand(m, program.folder, program.env) for m in migrate)]

    def _planned(self, program: AppProgram) -> dict[str, object]:
        migrate = program.migrate if self.checkout.launcher else ()
        return {
            "start": program.start,
            "folder": inside(program.folder),
            "seed": [*migrate, *program.seed],
            "env": dict(program.env),
            "url": program.url,
            "is_found": program.is_found,
            "ports": program.ports,
        }


def patience() -> int:
    """How many times longer to wait for a page, since other work shares the machine's cores."""
    return min(1 + int(os.getloadavg()[0] / (os.cpu_count() or 1) / 2), _MOST_PATIENCE)


def _with_programs(line: str) -> str:
    return f"({PACKAGES_ON_PATH}\n{line}\n)"
