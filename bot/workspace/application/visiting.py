"""Keeps a page of the application open in the sandbox, for looking around. It proves nothing."""

import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from bot.config.application import SignIn
from bot.support.files import read_bytes_inside, read_inside, write_inside
from bot.workspace.application import browser
from bot.workspace.application.captures import as_picture
from bot.workspace.application.programs import StartError
from bot.workspace.application.running import SCRIPTS, AppRig
from bot.workspace.application.signing_in import sign_in_code
from bot.workspace.application.trying import why_not_started
from bot.workspace.sandbox.protocol import Completed

_SHARED = "/verdict/shared"
_SECONDS = 1200
_POLL_SECONDS = 0.05


class PageStep(BaseModel):
    action: Literal[
        "open", "click", "hover", "type", "select", "press", "wait",
        "read", "viewport", "color_scheme", "sign_in", "shell",
    ]  # fmt: skip
    target: str = Field(
        "",
        description="For open, a path. Otherwise a Playwright selector, such as "
        '`role=button[name="Save"]`, `text=Hello` or CSS. Optional for press and read.',
    )
    value: str = Field(
        "",
        description="The text to type, the option, the key (`Control+a`), the viewport "
        "(`390x844`), `dark` or `light`, for read a JavaScript expression to evaluate, or "
        "for shell a command of your own that makes data, run at the root beside the application.",
    )


class StepResult(BaseModel):
    text: str
    failed: bool = False


class _Reply(BaseModel):
    results: list[StepResult]
    url: str
    tree: str
    events: list[str]
    log: str


@dataclass(frozen=True)
class PageView:
    """The page after some steps. They end at the first that fails."""

    results: Sequence[StepResult]
    url: str
    tree: str  # Its accessibility tree.
    events: Sequence[str]  # The console and the failed requests, since the last view.
    log: str  # What the application printed meanwhile.
    screenshot: bytes | None


@dataclass
class PageVisit:
    _folder: Path
    _run: Future[Completed]
    _sent: int = 0

    def take(self, steps: Sequence[PageStep], *, screenshot: bool = False) -> PageView:
        """Raises `StartError` if the application or the browser has ended."""
        self._sent += 1
        request = {"steps": [step.model_dump() for step in steps], "screenshot": screenshot}
        write_inside(self._folder, f"{self._sent}.request", json.dumps(request))
        write_inside(self._folder, f"{self._sent}.sent", "")
        while (text := read_inside(self._folder, f"{self._sent}.reply")) is None:
            if self._run.done():
                done = self._run.result()
                problem = f"The browser or the application has ended: {why_not_started(done)}."
                raise StartError(problem, "Its log shows why.", done.output)
            time.sleep(_POLL_SECONDS)
        try:
            reply = _Reply.model_validate_json(text)
        except ValidationError:
            raise StartError("The browser's answer could not be read.", "Try again.") from None
        picture = as_picture(read_bytes_inside(self._folder, f"{self._sent}.png"))
        return PageView(reply.results, reply.url, reply.tree, reply.events, reply.log, picture)


@contextmanager
def visit(rig: AppRig, sign_in: SignIn | None) -> Iterator[PageVisit]:
    """Raises `StartError`."""
    if not rig.chromium:
        raise StartError("This worker has no Chromium.", browser.INSTALL_ADVICE)
    if not rig.playwright.reads_pages:
        rig = replace(rig, playwright=browser.download_playwright(rig.checkout))
    code = (
        sign_in_code(sign_in)
        if sign_in
        else "throw new Error('None is configured: make an account.');"
    )
    with rig.prepared(sign_in=code) as scratch, ThreadPoolExecutor(1) as pool:
        if not rig.is_built:
            rig.build(scratch)
        shared = scratch.shared_folder(_SHARED)
        script = [f"{SCRIPTS}/drive.cjs"]
        run = pool.submit(rig.launch, scratch, script, seconds=_SECONDS, mounts=[shared])
        try:
            yield PageVisit(shared.source, run)
        finally:
            write_inside(shared.source, "end", "")
