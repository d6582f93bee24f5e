"""Sets up each kind of server for a small project, queries it, and times its start.

    python -m benchmarks.servers [IMAGE...]

It downloads what the worker lacks into VERDICT_DATA_DIR.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from bot.config.options import RepositoryConfig
from bot.config.services import server_kind
from bot.config.settings import Settings
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo

IMAGES = ("postgres:18", "pgvector/pgvector:pg17", "mysql:8.4", "mariadb:11", "redis:7")
FILL = "'CREATE TABLE items (n int); INSERT INTO items VALUES (42)'"
CLIENTS = {
    "postgres": "psql postgresql://shop:word@localhost:4000/stock -Atc",
    "mysql": "mysql -h 127.0.0.1 -P 4000 -u shop -pword stock -Ne",
    "redis": "redis-cli -p 4000 -a word",
}
STARTS = 5


def measure(image, folder):
    kind = server_kind(image)
    fill, ask = ("set n 42", "get n") if kind == "redis" else (FILL, "'SELECT n FROM items'")
    if "pgvector" in image:
        fill += " -c 'CREATE EXTENSION vector'"
    service = {"image": image, "port": 4000, "user": "shop", "password": "word"}
    options = RepositoryConfig(
        services=[service | {"database": "stock"}],
        migrate=f"{CLIENTS[kind]} {fill}",
        toolchain={"install": "true", "test": "true", "junit": "results.xml"},
    )
    repo = Repo(folder)
    repo.commit({"README": ""})
    with open_workspace(Settings.load(), Origin.local(repo.path)) as space:
        bench, began = space.bench(space.base.commit, options), time.monotonic()
        notes = bench.project.notes
        setting_up = time.monotonic() - began
        runs = [bench.run(["sh", "-c", f"{CLIENTS[kind]} {ask}"]) for _ in range(STARTS)]
        works = all(run.output.split()[-1:] == ["42"] for run in runs)
        start = statistics.median(run.seconds for run in runs)
        print(f"{image}: set up in {setting_up:.0f} s, a start and a query in {start:.2f} s")
        print(
            *notes, *([] if works else ["FAILED", *bench.checkout.log[-3:]]), sep="\n", flush=True
        )
        return works


def main():
    with tempfile.TemporaryDirectory() as folder:
        images = enumerate(sys.argv[1:] or IMAGES)
        results = [measure(image, Path(folder, str(number))) for number, image in images]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
