"""Provides the worker's Chromium, and a Playwright to drive it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from bot.workspace.application.programs import StartError
from bot.workspace.checkout import Checkout, inside
from bot.workspace.downloads import DownloadError
from bot.workspace.sandbox.protocol import Mount

_NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
_SETTINGS = (Path("/etc/chromium"), Path("/etc/chromium.d"))  # Debian's start script reads these.
_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/bin", "/usr/local/lib")
_MOUNTED_AT = "/verdict/chromium"
_PACKAGE = "playwright"
_READS_PAGES = Version("1.49")  # The first that gives a page's accessibility tree as text.
INSTALL_ADVICE = (
    "Install it with `apt-get install chromium`, or set `VERDICT_CHROMIUM` to its program. "
    "A Snap can't run in the sandbox."
)


@dataclass(frozen=True)
class Playwright:
    node: str  # Paths in the sandbox.
    folder: str  # That of the package with `cli.js`.
    version: str

    @property
    def reads_pages(self) -> bool:
        return Version(self.version.partition("-")[0]) >= _READS_PAGES


def chromium_on_host(setting: str | None) -> Path | None:
    found = (shutil.which(name) for name in ([setting] if setting else _NAMES))
    programs = (Path(path).resolve() for path in found if path)
    return next((path for path in programs if path.name != "snap"), None)


def provide_chromium(checkout: Checkout, setting: str | None) -> str | None:
    """Mount it, and give its path in the sandbox. None if there is none."""
    if checkout.in_image:
        script = " || ".join(f"command -v {name}" for name in _NAMES)
        with checkout.scratch() as scratch:
            done = scratch.run(["sh", "-c", script], launched=False)
        return done.output.strip() if done.ok else None
    if not (program := chromium_on_host(setting)):
        return None
    if any(program.is_relative_to(folder) for folder in _SYSTEM):
        checkout.tools += [Mount(folder, str(folder)) for folder in _SETTINGS if folder.is_dir()]
        return str(program)
    # Any folder but the browser's own may hold anything.
    is_own_folder = (program.parent / "resources.pak").exists()
    alone = Mount(program, f"{_MOUNTED_AT}/{program.name}")
    checkout.tools.append(Mount(program.parent, _MOUNTED_AT) if is_own_folder else alone)
    return f"{_MOUNTED_AT}/{program.name}"


def own_playwright(checkout: Checkout, folder: str) -> Playwright | None:
    """The one that the project has installed for the package in `folder`."""
    script = (
        "const file = require.resolve('@playwright/test/package.json');"
        "[process.execPath, path.dirname(file), require(file).version].join('\\n')"
    )
    with checkout.scratch() as scratch:
        done = scratch.run(["node", "-p", script], cwd=inside(folder), launched=False)
    return Playwright(*done.output.splitlines()[-3:]) if done.ok else None


def download_playwright(checkout: Checkout) -> Playwright:
    """From conda-forge, with a Node of its own. Raises `StartError`."""
    downloads, why = checkout.downloads, "downloads are turned off"
    try:
        versions = downloads.present(_PACKAGE) or downloads.offered(_PACKAGE)
        if usable := [each for each in versions if each >= _READS_PAGES and not each.pre]:
            checkout.tools.append(mount := downloads.mount(_PACKAGE, max(usable)))
            folder = f"{mount.target}/lib/node_modules/{_PACKAGE}"
            return Playwright(f"{mount.target}/bin/node", folder, str(max(usable)))
        why = "the channel does not have it" if downloads.channel else why
    except DownloadError as error:
        why = str(error)
    raise StartError(
        f"Playwright could not be downloaded ({why}).",
        "Let the worker reach conda-forge, or add `@playwright/test` and a test to the project.",
    )
