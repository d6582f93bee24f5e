"""A burst of webhooks at `verdict web`, and the same at a Probot app with an empty handler.

    python benchmarks/webhooks.py [--database sqlite|postgresql] [--deliveries N] [--rounds N]

Two real workers triage real issues of the fake GitHub throughout, so both servers meet the same
competition for the processor. The rounds take turns, and each delivery is a new issue. Verdict is
killed at the last answer, and every delivery must then be in its database. A second web process
then meets a flood of the largest bodies. Probot is installed from npm into a temporary folder.
Exits with 1 if a target is missed. Linux only.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from bot.issue import file as issue_file
from bot.queue.jobs import JobQueue
from bot.store.inbox import Inbox
from examples import project
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub, private_key_pem
from tests.fake_github.webhooks import signed_headers
from tests.support.postgres import running_postgres

PROBOT = "probot@14.3.2"
EMPTY_HANDLER = 'export default (app) => app.on("issues.opened", async () => {});\n'
CRASH = Path(project.__file__).with_name("demo_issues") / "crash.md"
CONNECTIONS = 32
PIECE = 256 * 1024
NO_CAP = str(10**9)

Message = tuple[dict[str, str], bytes]


@dataclass
class Burst:
    seconds: float
    latencies: list[float]
    statuses: Counter[int]

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def milliseconds(self, share: float) -> float:
        return 1000 * sorted(self.latencies)[int(share * (len(self.latencies) - 1))]


def burst(url: str, messages: list[Message], connections: int = CONNECTIONS) -> Burst:
    """Bare sockets: a slow client would make any two servers look alike."""
    parts = urlsplit(url)
    prepared = []
    for headers, body in messages:
        fields = {"Host": parts.netloc, "Content-Length": len(body), **headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        prepared.append((f"POST {parts.path} HTTP/1.1\r\n{lines}\r\n".encode(), body))
    waiting, result = iter(prepared), Burst(0, [], Counter())

    async def connection() -> None:
        reader, writer = await asyncio.open_connection(parts.hostname, parts.port)
        for head, body in waiting:
            sent = time.perf_counter()
            writer.write(head + body[:PIECE])
            for start in range(PIECE, len(body), PIECE):
                writer.write(body[start : start + PIECE])
                await writer.drain()
            answer = (await reader.readuntil(b"\r\n\r\n")).lower()
            if length := re.search(rb"content-length: (\d+)", answer):
                await reader.readexactly(int(length[1]))
            else:
                await reader.readuntil(b"0\r\n\r\n")
            result.latencies.append(time.perf_counter() - sent)
            result.statuses[int(answer.split()[1])] += 1
        writer.close()

    async def all_connections() -> None:
        started = time.perf_counter()
        await asyncio.gather(*(connection() for _ in range(connections)))
        result.seconds = time.perf_counter() - started

    asyncio.run(all_connections())
    return result


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def status_of(url: str, path: str) -> int:
    with suppress(OSError), closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status
    return 0


@contextmanager
def probot(folder: Path, github: FakeGitHub) -> Iterator[tuple[str, int]]:
    """As `probot run` starts it in production. Yields its URL and process id."""
    folder.mkdir()
    (folder / "package.json").write_text('{"type": "module"}')
    (folder / "app.js").write_text(EMPTY_HANDLER)
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--loglevel=error", PROBOT]
    subprocess.run(install, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "PATH": os.environ["PATH"],
        "NODE_ENV": "production",
        "APP_ID": str(github.app_id),
        "PRIVATE_KEY": private_key_pem(),
        "WEBHOOK_SECRET": github.webhook_secret,
        "GHE_HOST": urlsplit(github.url).netloc,
        "GHE_PROTOCOL": "http",
        "HOST": "127.0.0.1",
        "PORT": str(port),
    }
    command = ["node", "node_modules/.bin/probot", "run", "./app.js"]
    url = f"http://127.0.0.1:{port}/api/github/webhooks"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        while status_of(url, "/ping") != 200:
            if server.poll() is not None:
                sys.exit(f"Probot did not start:\n{(folder / 'log').read_text()}")
            time.sleep(0.2)
        yield url, server.pid
    finally:
        server.kill()
        server.wait()


def compare(scratch: Path, database: str, deliveries: int, rounds: int) -> dict[str, bool]:
    with ExitStack() as stack:
        github = stack.enter_context(FakeGitHub())
        repository, crash = github.add_repository(), issue_file.read(CRASH)
        environment = github.environment() | {
            "VERDICT_DAILY_RUNS_PER_REPOSITORY": NO_CAP,
            "VERDICT_DAILY_RUNS_PER_AUTHOR": NO_CAP,
        }
        if database == "postgresql":
            postgres = stack.enter_context(running_postgres(durable=True))
            environment["DATABASE_URL"] = postgres.new_database()
        probot_url, probot_pid = stack.enter_context(probot(scratch / "probot", github))
        # A process of its own, since the fake GitHub is busy in this one.
        client = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        verdict = stack.enter_context(Deployment(scratch, environment))
        project.build(verdict.git_dir / f"{repository.full_name}.git")
        web = verdict.start("web")
        verdict.start("worker")
        verdict.start("worker")

        def new_issues(count: int) -> list[Message]:
            issues = (repository.add_issue(crash.title, crash.body) for _ in range(count))
            bodies = (json.dumps(github.opened_payload(issue)).encode() for issue in issues)
            return [(signed_headers(github.webhook_secret, "issues", b), b) for b in bodies]

        sent = new_issues(50)
        servers = {"Probot": (probot_url, probot_pid), "Verdict": (verdict.webhook_url, web.pid)}
        for url, _ in servers.values():
            client.submit(burst, url, sent).result()
        queue = JobQueue(verdict.engine)
        verdict.wait_for(lambda: queue.load().running == 4)
        page = f"/reports/{repository.id}/1/"
        verdict.wait_for(lambda: verdict.get(page))
        for path in ("/reports/", "/metrics", "/readyz"):
            assert verdict.get(path), path

        print(f"{deliveries} deliveries of {len(sent[0][1])} bytes, on {database}")
        print("server   per second  p50 ms  p99 ms  CPU ms each  jobs running  load average")
        results: dict[str, list[Burst]] = {name: [] for name in servers}
        for _ in range(rounds):
            sent += (messages := new_issues(deliveries))
            for name, (url, pid) in servers.items():
                before, running = cpu_seconds(pid), queue.load().running
                results[name].append(result := client.submit(burst, url, messages).result())
                print(
                    f"{name:<8} {result.rate:10.0f} {result.milliseconds(0.5):7.0f} "
                    f"{result.milliseconds(0.99):7.0f} "
                    f"{1000 * (cpu_seconds(pid) - before) / deliveries:12.2f} "
                    f"{running:13} {os.getloadavg()[0]:13.1f}"
                )
        peaks = {name: peak_megabytes(pid) for name, (_, pid) in servers.items()}
        verdict.stop(web, subprocess.Popen.kill)
        stored = Inbox(verdict.engine).known(headers["X-GitHub-Delivery"] for headers, _ in sent)

        for worker in list(verdict.processes):
            verdict.stop(worker, subprocess.Popen.kill)
        flood(verdict, github, sent[0][1])

    theirs, ours = results["Probot"], results["Verdict"]
    assert all(each.statuses == {200: deliveries} for each in theirs), "Probot refused some."
    accepted = all(each.statuses == {202: deliveries} for each in ours)
    ratio = median(each.rate for each in ours) / median(each.rate for each in theirs)
    p99 = max(each.milliseconds(0.99) for each in ours)
    return {
        f"{len(stored)} of {len(sent)} stored": accepted and len(stored) == len(sent),
        f"p99 {p99:.0f} ms in the worst round (under 500)": p99 < 500,
        f"median throughput {ratio:.2f} times Probot's (at least 1)": ratio >= 1,
        f"peak memory {peaks['Verdict']:.0f} MB (Probot's: {peaks['Probot']:.0f})": (
            peaks["Verdict"] <= peaks["Probot"]
        ),
    }


def flood(verdict: Deployment, github: FakeGitHub, payload: bytes) -> None:
    web = verdict.start("web")
    print(f"A new web process: {peak_megabytes(web.pid):.0f} MB")
    for kind, count, size in (("forged", 32, 25), ("signed", 32, 25), ("forged", 256, 2)):
        secret = github.webhook_secret if kind == "signed" else "a guess"
        body = payload.ljust(size * 1024 * 1024)
        messages = [(signed_headers(secret, "issues", body), body)] * count
        before = cpu_seconds(web.pid)
        result = burst(verdict.webhook_url, messages, count)
        print(
            f"{count} {kind} bodies of {size} MB at once: {dict(result.statuses)} "
            f"in {result.seconds:.1f} s ({cpu_seconds(web.pid) - before:.1f} s of CPU), "
            f"peak {peak_megabytes(web.pid):.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--deliveries", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory(prefix="verdict-webhooks-") as scratch:
        targets = compare(Path(scratch), **vars(parser.parse_args()))
    for text, is_met in targets.items():
        print("met   " if is_met else "MISSED", text)
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
