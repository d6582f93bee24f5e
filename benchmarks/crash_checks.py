"""What the crash benchmark looks at, once its `Trial` has run."""

from datetime import datetime

from bot.config.options import RepositoryConfig
from bot.queue.jobs import JobQueue
from bot.store.job_state import JobState
from bot.store.reports import Reports
from examples.story import RIGHT_LABELS
from report_formats.model import Verdict

_LABELS = RepositoryConfig().labels
VERDICT_LABELS = {getattr(_LABELS, each, _LABELS.needs_info) for each in Verdict}


def takeover_seconds(trial):
    """From the loss of a machine to the line that says that its job is queued again."""
    return [
        datetime.fromisoformat(line["time"]).timestamp() - died
        for line in trial.verdict.logged()
        for name, died in trial.lost_machines.items()
        if "taken from" in line["message"] and name in line["message"]
    ]


def faults_seen(trial):
    """What Verdict ittrial noticed. A killed worker loses its last counts, but not its log."""
    signs = {"disk": "data folder is full", "mirror": "cloned again", "registry": "registry at"}
    messages = [line["message"] for line in trial.verdict.logged()]
    return {kind: sum(sign in each for each in messages) for kind, sign in signs.items()}


def findings(trial):
    """For each of the demo's issues, all that its reports said of it. There must be one."""
    found = {name: set() for _, name in trial.right}
    for issue, name in trial.right:
        if stored := Reports(trial.verdict.engine).get(issue.repository.id, issue.number):
            changes = (stored.report.introduced_by, stored.report.fixed_by)
            found[name].add((stored.report.verdict, *(it and it.commit for it in changes)))
    return found


def problems(trial):
    yield from trial.problems
    for (kind, seen), times in zip(faults_seen(trial).items(), trial.options.faults, strict=True):
        if times and not seen:
            yield f"No job met the fault of the {kind}, so that was not tested."
    for name, found in findings(trial).items():
        is_traced = name not in ("crash", "fixed-since") or all(any(it[1:]) for it in found)
        if len(found) != 1 or not is_traced:
            yield f"The reports on {name} differ, or name no commit: {found}"
    for issue, name in trial.right:
        label = RIGHT_LABELS[name]
        comments, labels = len(issue.comments), VERDICT_LABELS & set(issue.labels)
        if (comments, labels) != (1, {label}):
            where = f"{issue.repository.full_name}#{issue.number}"
            yield f"{where} has {comments} comments and {sorted(labels)}, not 1 and {label}."
    for job in JobQueue(trial.verdict.engine).find():
        if job.state is not JobState.DONE:
            yield f"{job} is {job.state}: {job.error}"
    for role, disk in trial.running.values():
        if role == "worker" and (left := list(disk.glob("checkouts/*"))):
            yield f"{len(left)} checkouts were left behind."
