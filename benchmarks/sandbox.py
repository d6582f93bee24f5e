"""Times the network steps of two installs from empty caches, and the start of a test run.

python -m benchmarks.sandbox
"""

import json
import statistics
import tempfile
import timeit
from pathlib import Path
from unittest.mock import patch

from bot.config.settings import Settings
from bot.workspace.checkout import Checkout
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo

PYTHON = "django==5.2 numpy==2.2.6 pytest==8.4.2 requests==2.32.3 rich==13.9.4 sqlalchemy==2.0.36"
NODE = {"eslint": "9.20.0", "express": "4.21.2", "typescript": "5.7.3"}
PROJECTS = {
    "uv": {"requirements.txt": PYTHON.replace(" ", "\n"), "shop.py": ""},
    "pnpm": {
        "package.json": json.dumps({"packageManager": "pnpm@10.18.0", "dependencies": NODE}),
        "index.js": "",
    },
}
STARTS = 30


def measure(name: str, folder: Path) -> str:
    repo, steps, setup = Repo(folder / "repo"), [], Checkout.setup
    repo.commit(PROJECTS[name])

    def recorded(*arguments, **options):
        steps.append(setup(*arguments, **options))
        return steps[-1]

    with (
        patch.object(Checkout, "setup", recorded),
        open_workspace(Settings(data_dir=folder / "data"), Origin.local(repo.path)) as space,
        space.bench(space.base.commit).checkout.scratch() as scratch,
    ):
        start = statistics.median(
            timeit.repeat(lambda: scratch.run(["true"]), number=1, repeat=STARTS)
        )
    install = sum(step.seconds for step in steps)
    return f"{name}: install {install:.1f} s, start {start * 1000:.0f} ms"


if __name__ == "__main__":
    for each in PROJECTS:
        with tempfile.TemporaryDirectory() as scratch_folder:
            print(measure(each, Path(scratch_folder)), flush=True)
