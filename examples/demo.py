"""`make demo`: the real server, queue and sandbox tell a story on a local fake GitHub."""

import shutil
import sys
import tempfile
from pathlib import Path

from examples import story
from examples.stage import Stage
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub

OUTPUT = Path(__file__).resolve().parents[1] / "demo-output"


def main(output: Path = OUTPUT) -> int:
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    with (
        tempfile.TemporaryDirectory(prefix="verdict-demo-") as scratch,
        FakeGitHub() as github,
        Deployment(Path(scratch), github.environment(), output / "verdict.log") as verdict,
    ):
        github.permissions["pull_requests"] = "write"
        verdict.start("serve")
        github.webhook_url = verdict.webhook_url
        print(f"A fake GitHub at {github.url} sends its webhooks to {verdict.webhook_url}.")
        print(f"The server's log is in {verdict.log}.")
        stage = Stage(github, verdict, output)
        for chapter in story.CHAPTERS:
            chapter(stage)
        stage.close()
    for problem in stage.problems:
        print(f"{problem} See {verdict.log}.", file=sys.stderr)
    return 1 if stage.problems else 0


if __name__ == "__main__":
    sys.exit(main())
