"""Whether there is a browser, and whether a repository's web application starts and opens in it."""

from collections.abc import Iterator
from typing import Literal

from bot.cli.doctor.diagnosis import Diagnosis
from bot.config import options as config
from bot.config.settings import Settings
from bot.support import folders
from bot.workspace.application import browser
from bot.workspace.application.programs import StartError
from bot.workspace.application.running import AppRig
from bot.workspace.application.suite import origin_of
from bot.workspace.application.visiting import PageStep, visit
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError

_TOPIC = "Application"
_FOLDER = "doctor"
_LOG, _PICTURE = "application.log", "application.png"
_WITHOUT = "so no bug can be reproduced in a browser."
_FOR_IMAGES = "Add `chromium` to the sandbox's image."


def examine_browser(settings: Settings) -> Diagnosis:
    if settings.sandbox:
        return Diagnosis("note", "Browser", "Chromium is used only if the sandbox's image has it.")
    if program := browser.chromium_on_host(settings.chromium):
        return Diagnosis("ok", "Browser", str(program))
    lack = "`VERDICT_CHROMIUM` names no usable program" if settings.chromium else "No Chromium"
    return Diagnosis("note", "Browser", f"{lack}, {_WITHOUT} {browser.INSTALL_ADVICE}")


def examine(bench: Bench, settings: Settings) -> Iterator[Diagnosis]:
    """A start that was only guessed fails with a note, since it may be that of a project's site."""
    trouble: Literal["note", "FAIL"] = "FAIL" if bench.app.config else "note"
    for name in (_LOG, _PICTURE):
        (settings.data_dir / _FOLDER / name).unlink(missing_ok=True)
    try:
        rig = bench.app_rig()
        for program in rig.programs:
            yield Diagnosis("ok", _TOPIC, f"{program.line} (from {program.source})")
        yield Diagnosis("ok", _TOPIC, f"answers at {origin_of(rig.programs)}, in the sandbox")
        if rig.chromium:
            yield from _first_page(bench, rig, settings, trouble)
        else:
            remedy = _FOR_IMAGES if settings.sandbox else browser.INSTALL_ADVICE
            yield Diagnosis("note", "Screenshot", f"There is no Chromium to take one. {remedy}")
    except (StartError, InstallError) as error:
        yield _failure(trouble, f"{error.problem} {error.remedy}", error.output, settings)


def _first_page(
    bench: Bench, rig: AppRig, settings: Settings, trouble: Literal["note", "FAIL"]
) -> Iterator[Diagnosis]:
    sign_in = bench.app.sign_in
    steps = [PageStep(action="sign_in", target="", value="")] if sign_in else []
    steps.append(PageStep(action="open", target="/", value=""))
    with visit(rig, sign_in) as page:
        view = page.take(steps, screenshot=True)
    last, log = view.results[-1], "\n".join([view.log, *view.events])
    if not last.failed:
        signed_in = ", after signing in" if sign_in else ""
        yield Diagnosis("ok", "First page", f"{view.url} ({last.text}{signed_in})")
    elif len(view.results) < len(steps):
        text = f"Signing in failed. Check `app.sign_in` in `{config.PATH}`."
        yield _failure(trouble, text, f"{log}\n{last.text}", settings)
    else:
        text = f"Its first page did not open. Check `app` in `{config.PATH}`."
        yield _failure(trouble, text, f"{log}\n{last.text}", settings)
    if view.screenshot:
        yield Diagnosis("ok", "Screenshot", _save(settings, _PICTURE, view.screenshot))
    elif not last.failed:
        yield Diagnosis("note", "Screenshot", "The browser gave none, or one that is too large.")


def _failure(status: Literal["note", "FAIL"], text: str, log: str, settings: Settings) -> Diagnosis:
    where = f" The whole log is in {_save(settings, _LOG, log)}." if log.strip() else ""
    return Diagnosis(status, _TOPIC, text + where, log)


def _save(settings: Settings, name: str, content: str | bytes) -> str:
    folder = settings.data_dir / _FOLDER
    try:
        folders.save(folder, name, content)
    except OSError as error:
        raise folders.unwritable(folder, error, "Check VERDICT_DATA_DIR.") from None
    return str(folder / name)
