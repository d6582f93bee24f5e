"""Chooses a runtime's version for a project, and provides it: the worker's own, or a download."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from packaging.version import Version

from bot.workspace import workflows
from bot.workspace.checkout import Checkout
from bot.workspace.downloads import DownloadError
from bot.workspace.languages.protocol import NOTHING_WANTED, MissingRuntimeError, Wanted
from bot.workspace.sandbox.protocol import Mount
from bot.workspace.tree import Tree, folders_from
from bot.workspace.versions import Numbers, numbers_in, series

_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml")


@dataclass(frozen=True)
class RuntimeKind:
    name: str  # "Node"
    package: str  # On conda-forge.
    tools: tuple[str, ...] = ()  # Its names in `.tool-versions`, mise and the `setup-*` actions.
    files: tuple[str, ...] = ()  # Those that hold only its version, such as `.nvmrc`.
    oldest: Numbers = ()  # That Verdict can work with.
    code_names: Mapping[str, str] = field(default_factory=dict)  # "iron" to "20"


@dataclass(frozen=True)
class Runtime:
    version: Version
    prefix: str  # The folder above its `bin`, as the sandbox sees it.
    mounts: tuple[Mount, ...] = ()  # What the sandbox needs of the host to run it.


@dataclass(frozen=True)
class Pin:
    source: str  # The file or the key that names it.
    numbers: Numbers  # (22,) stands for any 22.x.y.


@dataclass(frozen=True)
class Allowed:
    """The range of versions that a manifest allows."""

    text: str
    admits: Callable[[Version], bool]


ANY = Allowed("", lambda version: True)


def choose(
    checkout: Checkout,
    kind: RuntimeKind,
    local: Sequence[Runtime],
    *,
    allowed: Allowed = ANY,
    pin: Pin | None = None,
    usual: Numbers = (),
    wanted: Wanted = NOTHING_WANTED,
) -> Runtime:
    """Mount the best version and return it. The caller puts it on PATH.

    `local` are the worker's, best first. `pin` is the manifest's own, which a version file
    outweighs. Where nothing names a version, the one nearest to `usual` is taken.
    Raises `MissingRuntimeError`.
    """
    tree, folder = checkout.tree, checkout.root
    pin = _pinned(tree, folder, kind) or pin
    supply = _Supply(checkout, kind, local, allowed)
    wishes = [[pin.numbers], [series(pin.numbers)]] if pin else []
    wishes.append(_tested(tree, folder, kind))
    options = supply.options(wishes, pin.numbers if pin else usual)
    if (theirs := series(wanted.version)) and (wanted.outweighs_pin or not pin):
        own = [*islice(options, 1)]
        other = supply.among([theirs])
        if other and not any(series(_version(each).release) == theirs for each in own):
            own.insert(0, other)
            checkout.has_wanted_runtime = True
        options = chain(own, options)
    if not (runtime := next(filter(None, map(supply.obtain, options)), None)):
        raise supply.missing()
    if pin and series(runtime.version.release)[: len(pin.numbers)] != series(pin.numbers):
        asked = f"`{pin.source}` asks for {kind.name} {'.'.join(map(str, pin.numbers))}"
        checkout.notes.append(f"{asked}, but {kind.name} {runtime.version} was used.")
    checkout.tools += runtime.mounts
    return runtime


class _Supply:
    """The versions that can be had and are allowed. The channel is asked last."""

    def __init__(
        self, checkout: Checkout, kind: RuntimeKind, local: Sequence[Runtime], allowed: Allowed
    ) -> None:
        self._checkout = checkout
        self._kind = kind
        self._allowed = allowed
        self._local = [each for each in local if self._admits(each.version)]
        self._failure = ""

    def options(
        self, wishes: Sequence[Sequence[Numbers]], usual: Numbers
    ) -> Iterator[Runtime | Version]:
        """Best first: one for each wish that can be met, then the nearest to `usual`."""

        def distance(option: Runtime | Version) -> tuple[int, ...]:
            pairs = zip(_version(option).release, series(usual), strict=False)
            return tuple(abs(its - usually) for its, usually in pairs)

        yield from filter(None, map(self.among, wishes))
        rest: Sequence[Runtime | Version] = self._local or self._present or self._offered
        yield from sorted(rest, key=distance)[:1]

    def among(self, wishes: Sequence[Numbers]) -> Runtime | Version | None:
        def fits(option: Runtime | Version) -> bool:
            return any(_version(option).release[: len(wish)] == wish for wish in wishes)

        if not any(series(wish) >= self._kind.oldest[: len(wish)] for wish in wishes):
            return None
        at_hand: list[Runtime | Version] = [*self._local, *self._present]
        return next(filter(fits, at_hand), None) or next(filter(fits, self._offered), None)

    def obtain(self, option: Runtime | Version) -> Runtime | None:
        if isinstance(option, Runtime):
            return option
        try:
            mount = self._checkout.downloads.mount(self._kind.package, option)
        except DownloadError as error:
            self._failed(error)
            return None
        return Runtime(option, mount.target, (mount,))

    @property
    def _present(self) -> list[Version]:
        return self._best_first(self._checkout.downloads.present(self._kind.package))

    @cached_property
    def _offered(self) -> list[Version]:
        try:
            return self._best_first(self._checkout.downloads.offered(self._kind.package))
        except DownloadError as error:
            self._failed(error)
            return []

    def _best_first(self, versions: Sequence[Version]) -> list[Version]:
        final = [each for each in versions if self._admits(each) and not each.is_prerelease]
        return sorted(final, reverse=True)

    def _admits(self, version: Version) -> bool:
        return version.release >= self._kind.oldest and self._allowed.admits(version)

    def _failed(self, error: DownloadError) -> None:
        if error.outage:
            self._checkout.go_on_despite(error.outage)
        self._failure = str(error)
        self._checkout.log.append(f"{self._kind.name} could not be downloaded: {error}.")
        self._checkout.is_provisional = True

    def missing(self) -> MissingRuntimeError:
        kind = self._kind
        oldest = f">={'.'.join(map(str, kind.oldest))}" if kind.oldest else ""
        needed = f"{kind.name} `{text}`" if (text := self._allowed.text or oldest) else kind.name
        where = "in the sandbox's image" if self._checkout.in_image else "on the worker"
        if self._failure:
            why = "and it could not be downloaded"
            step = "let the worker reach conda-forge or the mirror in `VERDICT_RUNTIME_CHANNEL`"
        elif self._checkout.downloads.channel:
            why, step = "nor on conda-forge", "correct the version that the project asks for"
        else:
            why, step = "and downloads are turned off", "unset `VERDICT_RUNTIME_DOWNLOADS`"
        problem = f"The project needs {needed}, which is not {where}, {why}."
        return MissingRuntimeError(problem, f"Install it {where}, or {step}.", self._failure)


def _version(option: Runtime | Version) -> Version:
    return option.version if isinstance(option, Runtime) else option


def _pinned(tree: Tree, folder: str, kind: RuntimeKind) -> Pin | None:
    """From the nearest version file, in the project's folder or above it."""
    places = folders_from(folder)
    names = (*kind.files, ".tool-versions", *_MISE_FILES)
    texts = tree.read_many(posixpath.join(place, name) for place in places for name in names)
    for path, text in texts.items():
        for entry in _entries(path, text, kind):
            if numbers := _numbers(entry, kind):
                return Pin(path, numbers)
    return None


def _entries(path: str, text: str, kind: RuntimeKind) -> Iterator[str]:
    lines = [line.partition("#")[0].split() for line in text.splitlines()]
    if path.endswith(".tool-versions"):
        yield from (words[1] for words in lines if words[1:] and words[0] in kind.tools)
    elif path.endswith(_MISE_FILES):
        with suppress(tomllib.TOMLDecodeError):
            tools = workflows.table(tomllib.loads(text).get("tools"))
            yield from (str(tools[name]) for name in kind.tools if name in tools)
    else:
        yield from (words[0] for words in lines if words)


def _tested(tree: Tree, folder: str, kind: RuntimeKind) -> list[Numbers]:
    """The series that the project's CI sets up."""
    found: list[str] = []
    for job in workflows.testing(tree, folder):
        for action in job.actions:
            named = [action.inputs.get(f"{tool}-version", "") for tool in kind.tools]
            if "toolchain" in action.name and any(tool in action.name for tool in kind.tools):
                named.append(action.inputs.get("toolchain") or _channel(action.ref))
            found += [value for text in named for value in job.expand(text)]
    if "stable" in found:  # Then a version beside it is only the oldest that still works.
        return []
    return [series(numbers) for value in found if (numbers := _numbers(value, kind))]


def _channel(ref: str) -> str:
    """A toolchain action's ref names the toolchain, unless it is a branch, a tag or a commit."""
    return ref if ref == "stable" or "." in ref else ""


def _numbers(text: str, kind: RuntimeKind) -> Numbers:
    if re.search(r"pypy|graal|nightly|beta|[<>]", text):  # Not a release of this runtime.
        return ()
    if re.search(r"[A-Za-z_]{2}\d", text) and not text.startswith(kind.tools):
        return ()  # The name of an environment.
    return numbers_in(kind.code_names.get(text.lower().removeprefix("lts/"), text))
