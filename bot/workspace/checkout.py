"""A checkout of one commit, and the ways to run code in it.

Until it is sealed, `setup`, `build` and `inspect` run trusted commands, whose changes stay. Only
`setup` has the network. `scratch` runs everything else, on a layer that is thrown away. So a
checkout stays clean however many tests it runs, and nothing from an issue ever meets the network.
"""

import hashlib
import posixpath
import shlex
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.support.errors import MachineError
from bot.support.files import (
    copy_tree,
    read_bytes_inside,
    read_inside,
    remove_tree,
    stamps,
    write_inside,
)
from bot.workspace import outages, room
from bot.workspace.downloads import Downloads
from bot.workspace.faults import run_soundly
from bot.workspace.mirror import Mirror
from bot.workspace.registries import trusting_the_proxy, with_network
from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.sandbox.protocol import GIB, Completed, Limits, Mount, Sandbox, SandboxCommand
from bot.workspace.traces import TAGS, ReadWatch, listing, outermost, shows_reads
from bot.workspace.tree import Tree

# Paths inside the sandbox. They are the same for every checkout, so outputs can be compared.
WORK = "/work"
REPO = "/work/repo"
ENV = "/work/env"  # For what a toolchain installs outside the repository.
OUT = "/work/out"  # For results that the host reads back.
WARM = "/work/warm"  # For runners' caches that go by a file's content. Other commits inherit them.
CACHE = "/cache"  # Downloads. Never there in a scratch layer.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_OBJECTS = "/mirror/objects"
_WARMED = "/verdict/warmed"
_LOGGED_CHARACTERS = 10_000

_SETUP_LIMITS = Limits(seconds=1200, memory_bytes=8 * GIB, processes=2048, disk_bytes=20 * GIB)
_FIRST_ENV = {
    "PATH": f"{ENV}/bin:{SYSTEM_PATH}",
    "HOME": f"{WORK}/home",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "CI": "true",
    "NO_COLOR": "1",
}


@dataclass(frozen=True)
class JobResources:
    """What all checkouts of one job share."""

    sandbox: Sandbox
    mirror: Mirror
    downloads: Downloads
    cache: Path
    folder: Path  # For the job's own files.
    stop: threading.Event
    caps: JobCaps | None = None
    runs: deque[str] = field(
        default_factory=deque
    )  # Each command in a scratch layer, and its output.
    install_hosts: Sequence[str] = ()  # Installs may reach these, though they are not public.
    can_wait: bool = True  # For an outage to end.


@dataclass(frozen=True)
class BuildStep:
    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str]


@dataclass(kw_only=True)
class InstallRecord:
    """All that is known of an installation besides its files. It is sealed with them."""

    root: str = ""  # The project's folder in the repository. "" is the repository's own.
    cwd: str = REPO  # Where commands run, unless they say otherwise.
    # A toolchain adds to these two. They hold for every command in the checkout.
    tools: list[Mount] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=lambda: dict(_FIRST_ENV))
    launcher: list[str] = field(default_factory=list)  # Put before commands in a scratch layer.
    log: list[str] = field(default_factory=list)  # Each trusted command, then its output.
    notes: list[str] = field(default_factory=list)  # For the report.
    has_wanted_runtime: bool = False  # In place of the one that the project would have got.
    is_provisional: bool = False  # A download failed, so a later install may turn out better.
    met_outage: bool = False  # It was made without a registry, so it serves only its own job.
    has_generated_files: bool = False  # The install made some, perhaps from a list of others.
    builds: list[BuildStep] = field(default_factory=list)
    install_reads: set[str] = field(default_factory=set)
    build_reads: set[str] = field(default_factory=set)
    build_outputs: set[str] = field(default_factory=set)


class Checkout(InstallRecord):
    def __init__(
        self, resources: JobResources, tree: Tree, layers: Sequence[Path], record: InstallRecord
    ) -> None:
        """`layers` are folders, lowest first. Trusted commands change only the last."""
        super().__init__(**vars(record))
        self.tree = tree
        self.layers = list(layers)
        self.downloads = resources.downloads
        self.in_image = resources.sandbox.has_image  # Then the host's tools are of no use.
        self.is_sealed = False
        self.outage: MachineError | None = None
        self.has_failed_with_cache = False  # In a step of the install, and not at a limit.
        self._resources = resources
        self._watch: ReadWatch | None = None
        self._is_warming = False

    @classmethod
    def new(cls, resources: JobResources, tree: Tree, folder: Path, root: str = "") -> "Checkout":
        """Check `tree` out into `folder`, which must not exist yet."""
        for name in ("env", "home", "out", "warm"):
            (folder / name).mkdir(parents=True)
        record = InstallRecord(root=root, cwd=inside(root))
        checkout = cls(resources, tree, [folder], record)
        with resources.mirror.checked_out(tree.commit, folder / "repo", objects_at=_OBJECTS):
            checkout._watch = ReadWatch(folder / "repo", tree)
        checkout._watch.take()
        if not shows_reads(resources.folder):
            checkout.install_reads, checkout.build_reads = {*tree.paths, TAGS}, set(tree.paths)
        resources.sandbox.adopt(folder)
        return checkout

    def provide(self, programs: str, mounts: Sequence[Mount] = ()) -> None:
        """Put a folder of programs on PATH, ahead of all but those that installs add."""
        self.tools += mounts
        installed, *others = self.env["PATH"].split(":")
        self.env["PATH"] = ":".join(dict.fromkeys([installed, programs, *others]))

    def setup(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        network: bool = True,
    ) -> Completed:
        """Run a step of the install. A commit that changes a file that it read installs anew."""
        done = self._run_trusted(argv, env, cwd, network=network)
        self.install_reads |= self._reads()
        self.is_provisional |= network and not done.ok
        self.has_failed_with_cache |= not (done.ok or done.exceeded)
        return done

    def build(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None, cwd: str | None = None
    ) -> Completed:
        """Run a step whose results belong to one commit, with no network.

        If a commit changes a file that any such step read, what they added to the repository is
        removed and they are repeated. They are also repeated for a throwaway fix of such a file.
        """
        repo = self.layers[-1] / "repo"
        before = listing(repo)
        done = self._run_trusted(argv, env, cwd, network=False, has_cache=False)
        self.build_reads |= self._reads()
        self.build_outputs |= set(outermost(listing(repo) - before))
        if done.ok:
            self.builds.append(BuildStep(tuple(argv), cwd or self.cwd, dict(env or {})))
        else:  # It may have left files all the same, and another commit may mend it.
            self.install_reads |= self.build_reads
        return done

    def inspect(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None, cwd: str | None = None
    ) -> Completed:
        """Run a step that holds for other commits too, whatever it reads. It has no network."""
        done = self._run_trusted(argv, env, cwd, network=False)
        self._reads()
        return done

    @contextmanager
    def leaving_only(self, name: str) -> Iterator[None]:
        """Remove what the block adds to the repository, but for folders with this name."""
        before = listing(self.layers[-1] / "repo")
        yield
        added = outermost(listing(self.layers[-1] / "repo") - before)
        if unwanted := [path for path in added if name not in path.split("/")]:
            self.inspect(["rm", "-rf", "--", *unwanted], cwd=REPO)

    @contextmanager
    def warming(self) -> Iterator[None]:
        """Keep what scratch layers write to `WARM`. It is only for the project's own tests."""
        self._is_warming = True
        try:
            yield
        finally:
            self._is_warming = False

    def go_on_despite(self, outage: MachineError) -> None:
        """An install has many ways round a failed step, and each would give a lesser result."""
        if self._resources.can_wait:
            raise outage
        self.outage, self.met_outage = self.outage or outage, True

    def read(self, path: str) -> str | None:
        """Read a file that a trusted command made, by its path in the sandbox."""
        texts = (read_inside(each, path.removeprefix(f"{WORK}/")) for each in self.layers[::-1])
        return next((text for text in texts if text is not None), None)

    def learnt(self, question: str) -> Path:
        """A file for what trusted runs showed of this sealed checkout, to spare later jobs them."""
        return self.layers[-1].with_name(f"learnt-{hashlib.sha256(question.encode()).hexdigest()}")

    def write(self, path: str, text: str) -> None:
        """Add a trusted file, by its path in the sandbox."""
        assert not self.is_sealed
        write_inside(self.layers[-1], path.removeprefix(f"{WORK}/"), text)

    @property
    def can_stack(self) -> bool:
        """Whether it can be put `over` more layers, such as a scratch layer that was `kept`."""
        return self._resources.sandbox.stacks_layers

    def over(self, layers: Sequence[Path]) -> "Checkout":
        """The same sealed checkout, on other layers."""
        assert self.is_sealed
        other = copy(self)
        other.layers, other.tools = [*layers], [*self.tools]
        return other

    @contextmanager
    def scratch(self, files: Mapping[str, str] | None = None) -> Iterator["Scratch"]:
        """A fresh tree over the installation, with `files` put in it, until the block ends.

        A path may also be one below `OUT`, for a file that is no part of the repository.
        """
        with room.blaming(self._resources.folder), ExitStack() as stack:
            layer = Path(tempfile.mkdtemp(prefix="layer-", dir=self._resources.folder))
            stack.callback(remove_tree, layer)
            upper = layer / "upper"
            if self._resources.sandbox.has_layers:
                (upper / "repo").mkdir(parents=True)
                mount = Mount(self.layers[0], WORK, layer=layer, between=tuple(self.layers[1:]))
            else:
                copy_tree(self.layers[0], upper)
                mount = Mount(upper, WORK, writable=True)
            for path, text in (files or {}).items():
                outside = path.startswith(f"{OUT}/")
                write_inside(upper, path[len(WORK) + 1 :] if outside else f"repo/{path}", text)
            self._resources.sandbox.adopt(upper)
            yield Scratch(self, mount, upper)
            if self._is_warming:
                self._keep_warm(mount, layer / "warmed")

    def _keep_warm(self, mount: Mount, folder: Path) -> None:
        assert not self.is_sealed
        folder.mkdir()
        self._resources.sandbox.adopt(folder)
        mounts = [mount, Mount(folder, _WARMED, writable=True)]
        copy = ["cp", "-a", f"{WARM}/.", _WARMED]
        if self._run(SandboxCommand(copy, mounts=mounts, limits=_SETUP_LIMITS)).ok:
            remove_tree(self.layers[-1] / "warm")
            folder.rename(self.layers[-1] / "warm")

    def _reads(self) -> set[str]:
        return self._watch.take() if self._watch else set()

    def _run_trusted(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None,
        cwd: str | None,
        *,
        network: bool,
        has_cache: bool = True,
    ) -> Completed:
        assert not self.is_sealed
        lowest, top = self.layers[0], self.layers[-1]
        own = Mount(top, WORK, writable=True)
        mounts = [own if top == lowest else Mount(lowest, WORK, layer=top.parent)]
        mounts += [Mount(self._resources.cache, CACHE, writable=True)] if has_cache else []
        command = SandboxCommand(argv, cwd or self.cwd, env or {}, mounts, limits=_SETUP_LIMITS)
        if network:
            command = with_network(command, self._resources.install_hosts)
            command = trusting_the_proxy(command, self._resources.folder)
        done = self._run(command)
        self.log.append(f"$ {shlex.join(argv)}\n{done.output}")
        if command.network and (outage := outages.during_step(done, command.network)):
            self.go_on_despite(outage)
        elif done.outages:
            self.is_provisional = True
        return done

    def _run(self, command: SandboxCommand) -> Completed:
        objects = Mount(self._resources.mirror.folder / "objects", _OBJECTS)
        whole = replace(
            command,
            env={**self.env, **command.env},
            mounts=[objects, *self.tools, *command.mounts],
            job=self._resources.caps,
        )
        resources = self._resources
        done = run_soundly(resources.sandbox, whole, resources.stop, resources.folder)
        room.require(resources.folder, "" if self.is_sealed else done.output)
        return done


class Scratch:
    def __init__(self, checkout: Checkout, mount: Mount, written: Path) -> None:
        self._checkout = checkout
        self._mount = mount
        self._written = written
        self._before = self._stamps()

    def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        seconds: float = Limits.seconds,
        launched: bool = True,
        mounts: Sequence[Mount] = (),
    ) -> Completed:
        """`launched`: through the checkout's `launcher`, which starts what tests need."""
        checkout = self._checkout
        whole = [*(checkout.launcher if launched else ()), *argv]
        limits = Limits(seconds=seconds)
        command = SandboxCommand(
            whole, cwd or checkout.cwd, env or {}, [self._mount, *mounts], limits=limits
        )
        done = checkout._run(command)
        ending = f"exit {done.exit_code} after {done.seconds:.1f} s"
        heading = f"$ {shlex.join(argv)}  # at {checkout.tree.commit[:7]}, {ending}"
        checkout._resources.runs.append(f"{heading}\n{done.output[-_LOGGED_CHARACTERS:]}")
        return done

    def read(self, path: str) -> str | None:
        """Read a file that a command here wrote, by its path in the sandbox."""
        return read_inside(self._written, path.removeprefix(f"{WORK}/"))

    def read_bytes(self, path: str) -> bytes | None:
        return read_bytes_inside(self._written, path.removeprefix(f"{WORK}/"))

    def shared_folder(self, target: str) -> Mount:
        """An empty one, which the host may write to while a command runs."""
        folder = Path(tempfile.mkdtemp(prefix="shared-", dir=self._written.parent))
        self._checkout._resources.sandbox.adopt(folder)
        return Mount(folder, target, writable=True)

    def kept(self) -> Checkout:
        """The checkout with what trusted commands did here, for the rest of the job."""
        checkout = self._checkout
        home = Path(tempfile.mkdtemp(prefix="kept-", dir=checkout._resources.folder))
        return checkout.over([*checkout.layers, self._written.rename(home / "upper")])

    def changed(self) -> tuple[str, ...]:
        """The tracked files and folders that commands here wrote to or removed."""
        tree, before, after = self._checkout.tree, self._before, self._stamps()
        touched = {path for path in before | after if before.get(path) != after.get(path)}
        if "repo" in touched:
            return (".",)
        in_repo = {path.removeprefix("repo/") for path in touched if path.startswith("repo/")}
        return tuple(sorted(path for path in in_repo if path in tree or path in tree.folders))

    def _stamps(self) -> dict[str, tuple[int, int]]:
        folders = {"repo", *(f"repo/{folder}" for folder in self._checkout.tree.folders)}
        return stamps(self._written, frozenset(folders))


def inside(path: str) -> str:
    """Where the sandbox sees a path of the repository."""
    return posixpath.normpath(posixpath.join(REPO, path))
