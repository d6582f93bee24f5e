"""Brings a sealed installation to another commit, on a layer of its own."""

from bot.workspace import layout
from bot.workspace.checkout import OUT, REPO, Checkout
from bot.workspace.traces import would_read
from bot.workspace.tree import Tree

_CHANGED, _STALE = f"{OUT}/changed", f"{OUT}/stale"
# Not a forced checkout, which would also undo what the install wrote to tracked files.
_MOVE = f"""xargs -0 -r rm -rf -- < {_STALE}
git update-ref --no-deref HEAD "$1"
[ ! -s {_CHANGED} ] || git --literal-pathspecs restore --source="$1" --staged --worktree \\
    --pathspec-from-file={_CHANGED} --pathspec-file-nul"""


def changes_listings(old: Tree, new: Tree) -> bool:
    """Whether a file of the product came or went. To list a folder is to read none of its files."""
    return any(map(layout.is_production, set(old.paths) ^ set(new.paths)))


def move(checkout: Checkout, installed: Tree) -> bool:
    """Turn the files of `installed` into the checkout's own. Tells whether it worked."""
    tree = checkout.tree
    changed = tree.differences(installed)
    is_read = would_read(checkout.build_reads, installed, changed)
    builds = checkout.builds if is_read or changes_listings(installed, tree) else []
    # A folder that only bytecode keeps alive could still be imported.
    stale = {*(installed.folders - tree.folders), *(checkout.build_outputs if builds else ())}
    checkout.write(_CHANGED, "".join(f"{path}\0" for path in changed))
    checkout.write(_STALE, "".join(f"{path}\0" for path in sorted(stale)))
    if not checkout.inspect(["sh", "-ec", _MOVE, "move", tree.commit], cwd=REPO).ok:
        return False
    return all(checkout.inspect(step.argv, env=step.env, cwd=step.cwd).ok for step in builds)
