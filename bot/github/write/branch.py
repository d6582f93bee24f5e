"""A new branch with one commit, made by the git data API. No branch is ever moved."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import BaseModel

from bot.github.api.client import Client
from bot.github.api.errors import RefusedError, tolerating
from bot.support.errors import VerdictError

_PLAIN_FILE, _EXECUTABLE, _FOLDER = "100644", "100755", "040000"


class InTheWayError(VerdictError):
    """Something that is not Verdict's would have to be replaced. The message is a clause."""


class _GitObject(BaseModel):
    sha: str


class _TreeEntry(_GitObject):
    path: str
    mode: str


class _GitTree(_GitObject):
    tree: list[_TreeEntry]
    truncated: bool = False


class _GitCommit(BaseModel):
    """What a commit holds, whoever made it and when."""

    message: str
    tree: _GitObject
    parents: list[_GitObject]


class _GitRef(BaseModel):
    object: _GitObject


@dataclass(frozen=True)
class NewBranch:
    client: Client
    repository_path: str
    name: str

    async def create(self, base: str, files: Mapping[str, str], message: str) -> str:
        """Return the branch's commit. Safe to repeat: the same change, already there, will do."""
        git = f"{self.repository_path}/git"
        root = (await self._commit(base)).tree.sha
        entries = [
            {"path": path, "mode": await self._mode(root, path), "type": "blob", "content": text}
            for path, text in files.items()
        ]
        tree = await self.client.create(
            _GitObject, f"{git}/trees", {"base_tree": root, "tree": entries}
        )
        commit = await self.client.create(
            _GitObject, f"{git}/commits", {"message": message, "tree": tree.sha, "parents": [base]}
        )
        try:
            ref = {"ref": f"refs/heads/{self.name}", "sha": commit.sha}
            await self.client.post(f"{git}/refs", ref)
        except RefusedError as error:
            if error.status != 422 or (tip := await self._tip()) is None:
                raise
            wanted = _GitCommit(message=message, tree=tree, parents=[_GitObject(sha=base)])
            if await self._commit(tip) != wanted:
                raise InTheWayError(
                    f"the branch `{self.name}` exists already and holds other work"
                ) from None
            return tip
        return commit.sha

    async def remove(self, commit: str) -> None:
        """Delete the branch, unless someone has pushed to it since `create` gave `commit`."""
        if await self._tip() == commit:
            await self.client.delete(f"{self.repository_path}/git/refs/heads/{self.name}")

    async def _commit(self, sha: str) -> _GitCommit:
        return await self.client.get(_GitCommit, f"{self.repository_path}/git/commits/{sha}")

    async def _tip(self) -> str | None:
        path = f"{self.repository_path}/git/ref/heads/{self.name}"
        with tolerating(404):
            return (await self.client.get(_GitRef, path)).object.sha
        return None

    async def _mode(self, root: str, path: str) -> str:
        """Go folder by folder, since GitHub cuts the listing of a whole large repository short."""
        entry = _TreeEntry(sha=root, path="", mode=_FOLDER)
        for name in PurePosixPath(path).parts:
            if entry.mode != _FOLDER:
                raise InTheWayError(f"`{path}` is inside a link or a submodule")
            folder = await self.client.get(
                _GitTree, f"{self.repository_path}/git/trees/{entry.sha}"
            )
            if folder.truncated:
                raise InTheWayError(f"`{path}` is in a folder that is too large to list")
            found = next((each for each in folder.tree if each.path == name), None)
            if found is None:
                return _PLAIN_FILE
            entry = found
        if entry.mode not in (_PLAIN_FILE, _EXECUTABLE):
            raise InTheWayError(f"`{path}` is not a plain file")
        return entry.mode
