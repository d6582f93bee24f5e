"""Gives a checkout the variables, servers and migrated data that its tests need."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bot.config.options import PATH
from bot.workspace.checkout import REPO, WORK, Checkout, inside
from bot.workspace.gaps import Gap
from bot.workspace.languages.commands import last_error, shell
from bot.workspace.languages.protocol import MissingRuntimeError
from bot.workspace.sandbox.protocol import Completed, Mount
from bot.workspace.services import instructions, programs
from bot.workspace.services.model import ProjectNeeds, ServerSpec

# What `launch.sh` prints last if a server fails.
SERVER_FAILURE = re.compile(r"(?m)^Verdict: (\w+ (?:did not start|stopped during the run))\.$")

_HELPERS = "/verdict/services"
_LAUNCH = ("sh", f"{_HELPERS}/launch.sh")
_MIGRATION_SECONDS = "300"
# These would change what gets installed, or the toolchain has values of its own for them.
_AFTER_INSTALL = ("NODE_ENV", "NODE_OPTIONS", "PYTHONPATH")
# The recorder has its own NODE_OPTIONS. Only flags that load no code are added to them.
_NODE_FLAG = re.compile(r"--((no-)?experimental-(?!loader)[\w-]+|max[-_]old[-_]space[-_]size=\d+)")
_WITH_NODE_FLAGS = ("sh", "-c", 'NODE_OPTIONS="$NODE_OPTIONS $0" exec "$@"')
# Python does not open a source whose bytecode is there, so the read would not be seen.
_FORGET_BYTECODE = (
    "find . ( -name site-packages -o -name node_modules -o -name .git ) -prune"
    " -o -name __pycache__ -prune -exec rm -rf {} +"
)
_NO_CONNECTION = (
    r"(?i)connection ?refused|ECONNREFUSED|\bENOTFOUND|EAI_AGAIN|name resolution"
    r"|name or service not|(could not|couldn't|can't|cannot|failed to|unable to) (connect|reach)"
)
_NO_SCHEMA = r"(?i)does(n't| not) exist|no such (table|column)|unknown (column|database)"


def before_install(checkout: Checkout, needs: ProjectNeeds) -> list[str]:
    """An install may import the project, which needs its settings. Returns the lines to type."""
    variables = {n: value for n, value in needs.variables.items() if n not in _AFTER_INSTALL}
    checkout.env |= variables
    copies = map(instructions.typed, needs.copies)
    made = [line for line in copies if checkout.build(shell(line), cwd=REPO).ok]
    return [*instructions.exports(variables), *made]


def after_install(checkout: Checkout, needs: ProjectNeeds) -> tuple[list[str], list[Gap]]:
    """Returns the lines to type, and what could not be provided."""
    lines = instructions.exports(_set_remaining(checkout, needs))
    checkout.notes += needs.notes
    if needs.servers or needs.migrations:
        checkout.provide(
            f"{WORK}/servers/bin", [Mount(Path(__file__).with_name("sandboxed"), _HELPERS)]
        )
    needs_client = any("mysql" in command.text.lower() for command in needs.migrations)
    outcomes = [
        _initialise(checkout, server, number, needs_client=needs_client or bool(server.seeds))
        for number, server in enumerate(needs.servers)
    ]
    gaps = [gap for gap in outcomes if gap]
    if len(gaps) < len(outcomes):
        checkout.launcher += [*_LAUNCH, "run"]
    # A migration may wait for minutes on a server that is not there.
    if needs.migrations and not gaps:
        gaps += _migrate(checkout, needs)
    lines += [line for server in needs.servers for line in instructions.docker_lines(server)]
    lines += map(instructions.typed, needs.migrations)
    return lines, [*gaps, *_never_provided(needs)]


def _set_remaining(checkout: Checkout, needs: ProjectNeeds) -> dict[str, str]:
    given, chosen = needs.variables, {}
    if "NODE_ENV" in given:
        checkout.env["NODE_ENV"] = chosen["NODE_ENV"] = given["NODE_ENV"]
    if flags := " ".join(filter(_NODE_FLAG.fullmatch, given.get("NODE_OPTIONS", "").split())):
        checkout.launcher += [*_WITH_NODE_FLAGS, flags]
        chosen["NODE_OPTIONS"] = flags
    entries = filter(None, given.get("PYTHONPATH", "").split(":"))
    folders = (posixpath.normpath(posixpath.join(checkout.cwd, entry)) for entry in entries)
    if own := [folder for folder in folders if f"{folder}/".startswith(f"{REPO}/")]:
        chosen["PYTHONPATH"] = ":".join(own)
        checkout.env["PYTHONPATH"] = ":".join(filter(None, [checkout.env.get("PYTHONPATH"), *own]))
    return chosen


def _initialise(
    checkout: Checkout, server: ServerSpec, number: int, *, needs_client: bool
) -> Gap | None:
    try:
        found = programs.obtain(checkout, server, needs_client=needs_client)
    except MissingRuntimeError as error:
        return Gap(server.title, f"{error.problem} {error.remedy}", _NO_CONNECTION)
    checkout.write(f"{WORK}/recipes/{number}.sh", programs.recipe(server, found))
    title = f"{server.title} {found.version}"
    if not (done := checkout.inspect([*_LAUNCH, "initialise", str(number)])).ok:
        checkout.is_provisional = True
        return Gap(server.title, f"{title} could not be set up ({_why(done)}).", _NO_CONNECTION)
    checkout.notes.append(
        f"{title} was started afresh for each run, on port {server.port}, from `{server.source}`."
    )
    return None


def _migrate(checkout: Checkout, needs: ProjectNeeds) -> list[Gap]:
    """One step for all the commands, so that a repeat of it starts from empty data."""
    checkout.inspect(_FORGET_BYTECODE.split(), cwd=REPO)
    script = []
    for command in needs.migrations:
        programs = f'PATH="{inside(command.folder)}/node_modules/.bin:$PATH"'
        script.append(instructions.typed(replace(command, text=f"{programs} && {command.text}")))
    argv = [*_LAUNCH, "migrate", "timeout", _MIGRATION_SECONDS, *shell("\n".join(script))]
    if (done := checkout.build(argv, env={"UV_NO_SYNC": "1"}, cwd=REPO)).ok:
        return []
    note = f"The migrations failed ({_why(done)}). `migrate` in `{PATH}` can give other commands."
    return [Gap("the migrated database", note, _NO_SCHEMA)]


def _never_provided(needs: ProjectNeeds) -> Iterator[Gap]:
    if images := ", ".join(f"`{image}`" for image in needs.unsupported):
        note = f"The project also uses {images}, which Verdict has no program for."
        yield Gap(f"a service that Verdict can't start ({images})", note, _NO_CONNECTION)
    if names := ", ".join(f"`{name}`" for name in needs.withheld):
        note = f"CI takes {names} from its secrets, which Verdict never fills in."
        yield Gap(f"a secret ({names})", note, rf"\b({'|'.join(needs.withheld)})\b")


def _why(done: Completed) -> str:
    return last_error(done.output) or f"exit status {done.exit_code}"
