"""The containers that a line of CI starts, and the command that it runs in one."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config.services import split_image
from bot.workspace.services.compose import ComposeReader, joined, with_dependencies
from bot.workspace.services.model import ContainerSpec
from bot.workspace.shell_lines import ShellLine

DOCKER = re.compile(r"(sudo )?(docker|podman)(?P<compose>[ -]compose)? +")
_SWITCH = re.compile(
    r"-[ditTPV]+|--(rm|detach|wait|build|init|tty|interactive|privileged|quiet-pull|no-[\w-]+"
    r"|remove-orphans|force-recreate|service-ports|abort-on-[\w-]+|renew-anon-volumes)"
)
_SHORT = {"-f": "--file", "-e": "--env", "-p": "--publish"}


@dataclass(frozen=True)
class DockerCall:
    started: Sequence[ContainerSpec] = ()
    inside: ContainerSpec | None = None  # Where `command` runs.
    command: str = ""


def docker_call(line: ShellLine, reader: ComposeReader, source: str) -> DockerCall | None:
    if not (found := DOCKER.match(line.text)):
        return None
    general, rest = _options(line.words[len(found[0].split()) :])
    action, (options, rest) = rest[:1], _options(rest[1:])
    env = dict(each.partition("=")[::2] for each in options["--env"])
    if not found["compose"]:
        if action == ["run"] and rest:
            name = "".join(options["--name"]) or split_image(rest[0])[0]
            env = {key: value or line.env.get(key, "") for key, value in env.items()}
            ports = tuple(options["--publish"])
            container = ContainerSpec(name, source, rest[0], env, ports, tuple(rest[1:]))
            return DockerCall([container] if ports or container.kind else ())
        return DockerCall(command=shlex.join(rest[1:]) if action == ["exec"] else "")
    named = general["--file"] or list(filter(None, line.env.get("COMPOSE_FILE", "").split(":")))
    files = [joined(line.folder, path) for path in named] or reader.default_files(line.folder)
    env_file = next((joined(line.folder, path) for path in general["--env-file"]), None)
    containers = reader.containers(files, line.env, env_file)
    if action == ["up"]:
        usual = [
            n for n, each in containers.items() if general["--profile"] or not each.is_optional
        ]
        names = [word for word in rest if word in containers] or usual
        tester = containers.get("".join(options["--exit-code-from"]))
        return DockerCall(with_dependencies(containers, names), tester)
    if action in (["run"], ["exec"]) and rest:
        started = [] if "--no-deps" in options else with_dependencies(containers, rest[:1])
        return DockerCall(started, containers.get(rest[0]), shlex.join(rest[1:]))
    return DockerCall()


def _options(words: Sequence[str]) -> tuple[defaultdict[str, list[str]], list[str]]:
    """The options at the start, by their long names, and the words after them."""
    options: defaultdict[str, list[str]] = defaultdict(list)
    rest = list(words)
    while rest and rest[0].startswith("-"):
        name, has_value, value = rest.pop(0).partition("=")
        if not has_value and not _SWITCH.fullmatch(name) and rest:
            value = rest.pop(0)
        options[_SHORT.get(name, name)].append(value)
    return options, rest
