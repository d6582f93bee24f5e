"""The programs that make up an application, and what it means when they don't start."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bot.workspace.services.instructions import typed
from bot.workspace.services.model import SetupCommand

# What `launch.cjs` prints last if it gives up.
START_FAILURE = re.compile(r"(?m)^Verdict: (the application [^\n]*)\.$")
PACKAGES_ON_PATH = 'export PATH="$PWD/node_modules/.bin:$PATH"'


class StartError(Exception):
    """The application or the browser can't be run. Never evidence about a bug."""

    def __init__(self, problem: str, remedy: str, output: str = "") -> None:
        super().__init__(problem)
        self.problem = problem  # A sentence each.
        self.remedy = remedy
        self.output = output

    @property
    def clause(self) -> str:
        """The problem, as `TestRun.problem` has it."""
        return re.sub(r"^Th", "th", self.problem).removesuffix(".")


@dataclass(frozen=True)
class AppProgram:
    start: str  # A shell line.
    folder: str
    source: str  # The file that it comes from.
    build: tuple[SetupCommand, ...] = ()
    migrate: tuple[str, ...] = ()  # Run with the build, unless the data is a server's.
    seed: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    is_found: bool = False  # Nobody gave a page of it, so a 404 at the URL is an answer too.
    ports: tuple[int, ...] = ()  # Those that a trial saw it open. Empty before the trial.
    rewrites: tuple[str, ...] = ()  # The tracked files that it wrote to in that trial.
    calls_packages: bool = False  # Its commands may name a program in `node_modules` outright.

    @property
    def line(self) -> str:
        """All that a maintainer types at the repository's root, to start it."""
        steps = " && ".join([*map(_apart, (*self.migrate, *self.seed)), self.start])
        commands = [replace(step, text=_apart(step.text)) for step in self.build]
        commands.append(SetupCommand(steps, self.folder, self.env))
        if self.calls_packages:
            commands = [replace(c, text=f"{PACKAGES_ON_PATH} && {c.text}") for c in commands]
        return " && ".join(map(typed, commands))


def _apart(step: str) -> str:
    """In the sandbox each step has its own shell, so a `cd` or a comment touches no later one."""
    if re.search(r"[\n#]", step):
        return f"({step}\n)"
    return f"({step})" if re.search(r"\bcd |[;|]", step) else step
