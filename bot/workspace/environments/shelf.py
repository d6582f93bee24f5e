"""Finds the sealed environment for a commit, and makes it if there is none."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bot.config.options import RepositoryConfig
from bot.support.errors import DamageError
from bot.support.files import copy_tree, remove_tree
from bot.workspace import fingerprints, room
from bot.workspace.bench import Installation
from bot.workspace.checkout import Checkout, JobResources
from bot.workspace.download_cache import DownloadCache
from bot.workspace.environments import inputs
from bot.workspace.environments.installing import install
from bot.workspace.environments.moving import changes_listings, move
from bot.workspace.environments.seal import FILES, Seal, record_of
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError, Wanted
from bot.workspace.projects import ProjectRoot
from bot.workspace.storage import Storage, has_grown, hold, keep, turn
from bot.workspace.traces import TAGS, would_read
from bot.workspace.tree import Tree


@dataclass(frozen=True)
class _Sealed:
    folder: Path
    seal: Seal
    layers: tuple[Path, ...]


class Shelf:
    """One repository's environments. An installed one is named REPOSITORY-KEY-ID.

    A layer that brings it to another commit has that name, a dot and the commit.
    """

    def __init__(
        self,
        storage: Storage,
        home: Path,
        cache: DownloadCache,
        resources: JobResources,
        held: ExitStack,
    ) -> None:
        self._storage = storage
        self._home = home
        self._resources = resources
        self._held = held
        self._cache = cache
        self._used: set[Path] = set()

    def installation(
        self, tree: Tree, root: ProjectRoot, options: RepositoryConfig, wanted: Wanted
    ) -> Installation:
        """Raises `InstallError`."""
        toolchain = detect(tree, root)
        extras = wanted.among(toolchain.optional_features())
        key = inputs.key(self._resources, tree, root, options, toolchain.declared(), extras)
        name = f"{self._home.name}-{key}"
        # Two jobs that want the same one must not both build it.
        with (
            room.blaming(self._home),
            turn(self._home / f"{name[-2:]}.turn", self._resources.stop),
        ):
            sealed = self._find(name, tree, wanted)
            sealed = sealed or self._install(name, tree, root, options, wanted)
        checkout = Checkout(self._resources, tree, sealed.layers, deepcopy(sealed.seal.record))
        checkout.is_sealed = True
        toolchain.attach(checkout, sealed.seal.project)
        return Installation(checkout, toolchain, sealed.seal.project)

    def has_stayed_intact(self) -> bool:
        """Whether the environments that the job has used, and their programs, are as they were."""
        layers = (folder / FILES for folder in tuple(self._used))
        is_intact = all(layer.is_dir() and fingerprints.is_intact(layer) for layer in layers)
        return is_intact and self._resources.downloads.have_stayed_intact()

    def _find(self, name: str, tree: Tree, wanted: Wanted) -> _Sealed | None:
        folders = [f for f in self._storage.environments.glob(f"{name}-*") if not f.suffix]
        seals = [(folder, seal) for folder in folders if (seal := self._usable(folder))]
        for folder, seal in sorted(seals, key=lambda pair: pair[1].commit != tree.commit):
            if not seal.suits(wanted):
                continue
            installed = (
                tree if seal.commit == tree.commit else self._resources.mirror.tree(seal.commit)
            )
            if installed is not tree and self._installs_otherwise(seal, installed, tree):
                continue
            tools = seal.record.tools
            if all(map(self._resources.downloads.hold, tools)) and self._hold(folder):
                sealed = _Sealed(folder, seal, (folder / FILES,))
                return sealed if installed is tree else self._moved(sealed, installed, tree)
        return None

    def _installs_otherwise(self, seal: Seal, installed: Tree, tree: Tree) -> bool:
        record, last_tag = seal.record, self._resources.mirror.last_tag
        if would_read(record.install_reads, installed, tree.differences(installed)):
            return True
        if record.has_generated_files and changes_listings(installed, tree):
            return True
        uses_tags = TAGS in record.install_reads | record.build_reads
        return uses_tags and last_tag(installed.commit) != last_tag(tree.commit)

    def _usable(self, folder: Path) -> Seal | None:
        """Discards it if it is damaged or out of date."""
        seal = Seal.read(folder)
        is_whole = seal and (folder / FILES / "repo").is_dir()
        is_lesser = seal and seal.record.met_outage and folder not in self._used
        if (
            seal
            and is_whole
            and not is_lesser
            and seal.is_current
            and self._resources.mirror.has(seal.commit)
        ):
            return seal
        self._discard(folder)
        return None

    def _hold(self, folder: Path) -> bool:
        """Discards it if any of its files has changed."""
        if folder not in self._used:
            if not fingerprints.is_intact(folder / FILES):
                self._discard(folder)
            elif hold(folder, self._held):
                self._used.add(folder)
        return folder in self._used

    def _discard(self, folder: Path) -> None:
        for each in (folder, *folder.parent.glob(f"{folder.name}.*")):
            self._storage.discard(each)

    def _keep(self, draft: Path, seal: Seal, folder: Path) -> None:
        self._require_sound_sources()
        seal.write(draft)
        fingerprints.record(draft / FILES)
        keep(draft, folder, self._held)
        self._used.add(folder)

    def _require_sound_sources(self) -> None:
        """Or what the damage did to an install would outlast it."""
        resources = self._resources
        if not (resources.mirror.has_stayed_sound() and resources.downloads.have_stayed_intact()):
            raise DamageError("The mirror or a downloaded program")

    def _moved(self, below: _Sealed, installed: Tree, tree: Tree) -> _Sealed | None:
        sandbox = self._resources.sandbox
        folder = below.folder.with_suffix(f".{tree.commit}")
        lower = below.layers if sandbox.stacks_layers else ()
        if (seal := self._usable(folder)) and self._hold(folder):
            return _Sealed(folder, seal, (*lower, folder / FILES))
        if folder.exists():
            return None  # It is damaged, and another job has yet to let go of it.
        # A build has no downloads, so the kept cache stays as the last install left it.
        with self._draft() as draft, self._without_cache() as resources:
            if lower:
                for name in ("repo", "out"):
                    (draft / FILES / name).mkdir(parents=True)
                sandbox.adopt(draft / FILES)
            else:
                copy_tree(below.layers[0], draft / FILES)
            record = deepcopy(below.seal.record)
            checkout = Checkout(resources, tree, (*lower, draft / FILES), record)
            if not move(checkout, installed):
                return None  # A new install tells better what is wrong.
            update = {"commit": tree.commit, "record": record_of(checkout)}
            seal = below.seal.model_copy(update=update)
            self._keep(draft, seal, folder)
        return _Sealed(folder, seal, (*lower, folder / FILES))

    def _install(
        self, name: str, tree: Tree, root: ProjectRoot, options: RepositoryConfig, wanted: Wanted
    ) -> _Sealed:
        attempt = partial(self._install_with, name, tree, root, options, wanted)
        try:
            with self._cache.in_use(self._resources.sandbox):
                return attempt(self._resources)
        except InstallError as error:
            if not (error.may_be_the_caches and self._cache.take_doubt()):
                raise
        with self._without_cache() as resources:
            sealed = attempt(resources)
        self._cache.condemn()
        return sealed

    def _install_with(
        self,
        name: str,
        tree: Tree,
        root: ProjectRoot,
        options: RepositoryConfig,
        wanted: Wanted,
        resources: JobResources,
    ) -> _Sealed:
        for attempt in (wanted, replace(wanted, runtime=None)):
            with self._draft() as draft:
                checkout = Checkout.new(resources, tree, draft / FILES, root.folder)
                try:
                    project = install(checkout, root, options, attempt)
                except InstallError as error:
                    error.may_be_the_caches = checkout.has_failed_with_cache
                    if checkout.has_wanted_runtime:
                        continue  # The project's test tools may need a newer one than its users.
                    raise
                finally:
                    has_grown(self._home)
                seal = Seal.of(checkout, project, wanted)
                folder = self._storage.environments / f"{name}-{draft.name}"
                self._keep(draft, seal, folder)
                return _Sealed(folder, seal, (folder / FILES,))
        raise AssertionError("The second attempt wants no runtime.")

    @contextmanager
    def _without_cache(self) -> Iterator[JobResources]:
        with self._draft() as empty:
            self._resources.sandbox.adopt(empty)
            yield replace(self._resources, cache=empty)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(prefix="", dir=self._resources.folder))
        try:
            yield folder
        finally:
            if folder.exists():
                remove_tree(folder)
