"""Write the site into a folder that may also hold the user's own files."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.server.pages.site import ReportSite
from bot.support import folders
from bot.support.errors import VerdictError

# A line for each file: its digest and its path. The line is written before the file, so an export
# that is interrupted leaves nothing that the next one would take for the user's.
_MANIFEST = ".verdict-site"


@dataclass(frozen=True)
class Exported:
    reports: int
    untouched: list[str]  # Files that were due to be replaced or removed, but are not as written.


def export(site: ReportSite, folder: Path) -> Exported:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return _export(site, folder)
    except OSError as error:
        raise folders.unwritable(folder, error, "Name another folder.") from None
    except ValueError as error:
        raise VerdictError(f"Can't export to {folder}: {error}. Name another folder.") from None


def _export(site: ReportSite, folder: Path) -> Exported:
    earlier = _read_manifest(folder)
    contents = site.contents()
    shown = {f"{each.repository_id}/{it.number}" for each in contents for it in contents[each]}
    # What may no longer be shown goes first, in case this export does not finish.
    _remove(folder, earlier, [it for it in earlier if "/".join(it.split("/")[:2]) not in shown])

    written: dict[str, set[str]] = {}
    untouched = set()
    folders.save(folder, _MANIFEST, _lines(earlier))
    with (folder / _MANIFEST).open("a", encoding="utf-8", buffering=1) as manifest:
        for name, content in site.files():
            present, digest = folders.digest_of(folder, name), folders.digest(content)
            if present not in {None, digest, *earlier.get(name, ())}:
                untouched.add(name)
                continue
            written[name] = {digest}
            if present != digest:
                manifest.write(_lines({name: {digest}}))
                folders.save(folder, name, content)
    edited = _remove(folder, earlier, earlier.keys() - written.keys())
    folders.save(folder, _MANIFEST, _lines(written | {name: earlier[name] for name in edited}))
    return Exported(len(shown), sorted(untouched | edited))


def _remove(folder: Path, digests: dict[str, set[str]], names: Iterable[str]) -> set[str]:
    """Return those that were edited, and so stay."""
    return {name for name in names if not folders.remove(folder, name, digests[name])}


def _read_manifest(folder: Path) -> dict[str, set[str]]:
    digests = defaultdict(set)
    if (path := folder / _MANIFEST).exists():
        for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
            digest, _, name = line.partition(" ")
            if name:
                digests[name].add(digest)
    return dict(digests)


def _lines(digests: dict[str, set[str]]) -> str:
    return "".join(f"{it} {name}\n" for name in sorted(digests) for it in sorted(digests[name]))
