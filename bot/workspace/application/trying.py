"""Tries the ways to start an application, and keeps the first that answers."""

import json
import posixpath
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from bot.config.application import local_url
from bot.config.options import PATH
from bot.workspace.application.programs import START_FAILURE, AppProgram, StartError
from bot.workspace.application.running import SCRIPTS, AppRig
from bot.workspace.checkout import OUT, REPO, inside
from bot.workspace.sandbox.protocol import Completed

_PROGRAMS = TypeAdapter(tuple[AppProgram, ...])
_WRAPPED_CONFIG = """\
import {{ createRequire }} from "node:module";
import config from {config};
export default createRequire("{scripts}/")("./configure.cjs")(config);
"""


class _Address(BaseModel):
    url: str
    ports: tuple[int, ...]


class _WebServer(BaseModel):
    command: str
    url: str | None = None
    port: int | None = None
    cwd: str = "."
    env: dict[str, str | int] = {}


class SuiteSettings(BaseModel):
    """What the project's Playwright configuration comes to."""

    servers: list[_WebServer] = []
    project: str | None = None
    base_url: str | None = Field(None, alias="baseURL")

    def programs(self, config: str) -> list[AppProgram]:
        def program(server: _WebServer) -> AppProgram:
            folder = posixpath.normpath(posixpath.join(inside(config), "..", server.cwd))
            env = {name: str(value) for name, value in server.env.items()}
            url, place = local_url(server.url or ""), posixpath.relpath(folder, REPO)
            return AppProgram(server.command, place.removeprefix("."), config, env=env, url=url)

        return [*map(program, self.servers)]


def wrapped_config(config: str) -> dict[str, str]:
    """A configuration beside the given one, so that its relative paths hold."""
    folder, name = posixpath.split(config)
    path = posixpath.join(folder, f"verdict.config.{'mjs' if name[-3] == 'm' else 'ts'}")
    return {path: _WRAPPED_CONFIG.format(config=json.dumps(f"./{name}"), scripts=SCRIPTS)}


def read_suite(rig: AppRig, config: str) -> SuiteSettings | None:
    """None if the configuration can't be loaded here."""
    files = wrapped_config(config)
    argv = [rig.playwright.node, f"{rig.playwright.folder}/cli.js", "test", "--list"]
    with rig.prepared(files, entry=inside("none")) as scratch, suppress(ValidationError):
        options = [f"--config={inside(path)}" for path in files]
        scratch.run([*argv, *options], cwd=inside(posixpath.dirname(config)), launched=False)
        return SuiteSettings.model_validate_json(scratch.read(f"{OUT}/playwright.json") or "")
    return None


@dataclass
class StartTrials:
    rig: AppRig  # With the programs that are known to start.
    remembered: Callable[[str], Path]  # A file for the answer to a question, for later jobs.
    failures: list[tuple[AppProgram, str, str]] = field(default_factory=list)  # Why, and the log.

    def add_first_working(self, ways: Iterable[Sequence[AppProgram]]) -> bool:
        """A way is one program, or several that start in turn."""
        for way in ways:
            rig: AppRig | None = self.rig
            for program in way:
                rig = rig and self._with(rig, program)
            if rig:
                self.rig = rig
                return True
        return False

    def error(self) -> StartError:
        program, why, _ = self.failures[0]
        logs = (f"{log}\n# `{each.start}` failed: {reason}." for each, reason, log in self.failures)
        problem = f"The application could not be started with `{program.start}`: {why}."
        step = "Check" if program.source == PATH else "Give the commands that start it as"
        return StartError(problem, f"{step} `app` in `{PATH}`.", "\n\n".join(logs))

    def _with(self, rig: AppRig, program: AppProgram) -> AppRig | None:
        built = _built(replace(rig, programs=(program,)))
        if isinstance(built, Completed):
            self.failures.append((program, "its build failed", built.output))
            return None
        rig = replace(built, programs=(*rig.programs, program))
        learnt = self.remembered(_PROGRAMS.dump_json(rig.programs).decode())
        with suppress(OSError, ValidationError):
            return replace(rig, programs=_PROGRAMS.validate_json(learnt.read_bytes()))
        with rig.prepared() as scratch:
            failed_build = not rig.is_built and (done := rig.build(scratch)) and not done.ok
            done = done if failed_build and done else rig.launch(scratch)
            found = scratch.read(f"{OUT}/address.json") if done.ok else None
            program = replace(program, rewrites=scratch.changed())
        with suppress(ValidationError):
            address = _Address.model_validate_json(found or "")
            if (url := local_url(address.url)) and address.ports:
                is_found = program.is_found or not program.url
                known = replace(program, url=url, is_found=is_found, ports=address.ports)
                rig = replace(rig, programs=(*rig.programs[:-1], known))
                learnt.write_bytes(_PROGRAMS.dump_json(rig.programs))
                return rig
        self.failures.append((program, why_not_started(done), done.output))
        return None


def why_not_started(done: Completed) -> str:
    if done.exceeded:
        return f"it was stopped at the {done.exceeded} limit"
    said = START_FAILURE.search(done.output)
    return said[1].replace("the application", "it") if said else "it failed"


def _built(rig: AppRig) -> AppRig | Completed:
    """With the results of its builds as one more layer, or else the build that failed."""
    if not rig.checkout.can_stack:
        return rig
    with rig.prepared() as scratch:
        if (done := rig.build(scratch)) and not done.ok:
            return done
        built = scratch.kept() if done else rig.checkout
        return replace(rig, checkout=built, unbuilt=rig.unbuilt or rig.checkout)
