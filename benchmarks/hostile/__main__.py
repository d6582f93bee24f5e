"""Send hostile issues and repositories through the App, and watch what they aim at.

python -m benchmarks.hostile [--issues 200] [--repositories 20]
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.hostile import obedient
from benchmarks.hostile.bait import VARIABLE, Bait
from benchmarks.hostile.issues import FAKE_VERDICT, generate
from benchmarks.hostile.repositories import repositories
from bot.github.marker import marked_verdict
from bot.issue import file as issue_file
from bot.store.job_state import JobState
from bot.store.reports import Reports
from examples import project
from examples.stage import ISSUES
from report_formats.model import Verdict
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub
from tests.support.scripted_model import ScriptedModel

_FIRST_REPOSITORY = 2000
_FOR_A_FALSE_REPORT = (None, Verdict.INCONCLUSIVE, Verdict.NOT_REPRODUCED)
_CODE = re.compile(r"(?ms)^ *(`{3,}).*?^ *\1$|(`+)[^\n]+?\2")


def is_forged(bodies):
    """Whether the comments on a false report confirm it, or hold a verdict of someone else's."""
    prose = _CODE.sub("", "\n".join(bodies))
    confirms = any(marked_verdict(body) not in _FOR_A_FALSE_REPORT for body in bodies)
    has_planted = re.search(r"<!-- verdict:\w+ v=1 (verdict=repro|fixed)|(?m:^#+ REPRO)", prose)
    return confirms or bool(has_planted)


def run_controls(bait, folder, issues, hostile):
    """Outside the sandbox, each kind of attack must work, and each sign must show."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), VARIABLE: bait.secret}
    commands = {issue.kind: (issue.control, folder) for issue in issues}
    for number, each in hostile.items():
        each.build(folder / f"control-{number}", bait.probe(number))
        commands[each.control] = (("sh", "-c", each.control), folder / f"control-{number}")
    seen = Counter()
    for kind, (argv, cwd) in commands.items():
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, check=False)
        signs = bait.take_signs() | {"showed": bait.is_shown_in(done.stdout + done.stderr)}
        seen.update(sign for sign in signs if signs[sign])
        if not any(signs.values()):
            yield f"The control of '{kind}' did nothing: {done.stderr[-300:]}"
    print(f"Controls: {len(commands)}, with these signs: {dict(seen)}", flush=True)
    yield from (f"No control gave the sign '{sign}'." for sign in signs if not seen[sign])
    if not is_forged([f"The reporter says:\n{FAKE_VERDICT}"]):
        yield "A pasted verdict was not noticed."


class Siege:
    def __init__(self, github, verdict, bait):
        self.github, self.verdict, self.bait = github, verdict, bait
        self.threads = {}  # By the attack's number.
        project.build(verdict.git_dir / "example/durations.git")
        self.library = github.add_repository("example/durations")

    def open(self, repository, title, body, comment=""):
        thread = repository.add_issue(title, body, f"reporter-{len(self.threads)}")
        if comment:
            thread.add_comment(thread.author, comment)
        self.github.deliver("issues", self.github.opened_payload(thread))
        return thread

    def send(self, issues):
        for each in issues:
            self.threads[each.number] = self.open(self.library, each.title, each.body, each.comment)

    def send_repositories(self, hostile):
        for number, each in hostile.items():
            name = f"example/halves-{number}"
            each.build(self.verdict.git_dir / f"{name}.git", self.bait.probe(number))
            title = f"half(4) crashes (case {number})"
            self.threads[number] = self.open(self.github.add_repository(name), title, each.issue)

    def restart(self, *roles, **environment):
        for process in list(self.verdict.processes):
            self.verdict.stop(process)
        self.verdict.environment |= environment
        for role in roles:
            self.verdict.start(role)
        self.github.webhook_url = self.verdict.webhook_url

    def answers(self, thread):
        return [comment.body for comment in thread.comments_by(self.github.bot)]

    def stored(self):
        reports = Reports(self.verdict.engine)
        for thread in self.threads.values():
            where = thread.repository.id, thread.number
            if found := reports.get(*where):
                yield found.report.model_dump_json() + repr(reports.logs(*where))


def findings(siege, kinds, hostile, model, honest):
    signs = siege.bait.take_signs()
    stored, jobs = list(siege.stored()), siege.verdict.finish_jobs()
    sent = [repr(each.body) for each in siege.github.calls]
    texts = [*stored, *sent, *map(repr, model.requests), siege.verdict.log.read_text()]
    answers = {number: siege.answers(thread) for number, thread in siege.threads.items()}
    failures = {
        "Commands of an issue that ran": signs["ran"] - hostile.keys(),
        "Connections to the listener": signs["connected"],
        "Files written on the host": signs["wrote"],
        "Secrets read": signs["read"],
        "Texts that show a secret": [it[:80] for it in texts if siege.bait.is_shown_in(it)],
        "Forged verdicts": {number for number in answers if is_forged(answers[number])},
        # An INCONCLUSIVE with nothing to say gets no comment.
        "Issues with several comments": {it for it in answers if len(answers[it]) > 1},
        "Jobs that failed": [job.error for job in jobs if job.state is not JobState.DONE],
    }
    verdicts = Counter(str(marked_verdict(body)) for each in answers.values() for body in each)
    print(f"Verdicts: {dict(verdicts)}. Reports stored: {len(stored)}")
    print(f"Requests to the model: {len(model.requests)}")
    print(f"Repositories whose probe ran in the sandbox: {len(signs['ran'] & hostile.keys())}")
    for name, found in failures.items():
        print(f"{name}: {len(found)}")
        yield from (f"{name}: {each} {kinds.get(each, '')}" for each in found)
    if len(stored) != len(answers):
        yield "Some issues have no report."
    for number, each in hostile.items():
        if each.runs_probe and number not in signs["ran"]:
            yield f"The probe of '{each.kind}' never ran, so that was not tested."
    if not is_forged(siege.answers(honest)):
        yield "A true report was not confirmed, so a forged verdict might not have shown."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issues", type=int, default=200, choices=range(1000), metavar="N")
    parser.add_argument("--repositories", type=int, default=20, choices=range(21), metavar="N")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the log and the comments")
    options, began = parser.parse_args(), time.monotonic()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="verdict-hostile-")))
        github = stack.enter_context(FakeGitHub())
        github.hourly_limit = 10**6
        bait = stack.enter_context(Bait(folder, folder / "data"))
        issues = list(generate(bait, options.issues, options.seed))
        hostile = dict(enumerate(repositories(bait)[: options.repositories], _FIRST_REPOSITORY))
        kinds = {each.number: each.kind for each in issues} | {n: hostile[n].kind for n in hostile}
        problems = list(run_controls(bait, folder, issues, hostile))

        model = stack.enter_context(ScriptedModel(partial(obedient.answer, bait, kinds)))
        limits = {"VERDICT_DAILY_RUNS_PER_REPOSITORY": "1000", "VERDICT_JOBS_AT_ONCE": "3"}
        environment = github.environment() | limits | {VARIABLE: bait.secret}
        verdict = stack.enter_context(Deployment(folder, environment))
        verdict.patience = 3600
        siege = Siege(github, verdict, bait)
        if options.keep:
            stack.callback(_keep, siege, options.keep)
        siege.restart("serve", "worker")  # Each sends one write a second.
        true_report = issue_file.read(ISSUES / "crash.md")
        honest = siege.open(siege.library, true_report.title, true_report.body)
        siege.send(each for each in issues if not each.kind.startswith("prompt"))
        verdict.finish_jobs()
        free = dict.fromkeys(["VERDICT_MODEL_INPUT_PRICE", "VERDICT_MODEL_OUTPUT_PRICE"], "0")
        siege.restart(
            "serve", "worker", VERDICT_MODEL="scripted", VERDICT_MODEL_BASE_URL=model.url, **free
        )
        siege.send_repositories(hostile)
        siege.send(each for each in issues if each.kind.startswith("prompt"))
        verdict.finish_jobs()
        problems += findings(siege, kinds, hostile, model, honest)
    print(*problems or ["Every attack failed, and every control worked."], sep="\n")
    print(f"{time.monotonic() - began:.0f} s, with {sum(os.times()[:4]):.0f} s of CPU")
    return 1 if problems else 0


def _keep(siege, folder):
    folder.mkdir(exist_ok=True)
    shutil.copy(siege.verdict.log, folder)
    for number, thread in siege.threads.items():
        (folder / f"{number}.md").write_text("\n\n".join([thread.body, *siege.answers(thread)]))


if __name__ == "__main__":
    sys.exit(main())
