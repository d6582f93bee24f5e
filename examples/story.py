"""The demo's chapters. Verdict never sees what they expect: that is what the demo checks."""

from examples import project, web_project
from examples.stage import Stage

_WRITING = "src/durations/writing.py"
RIGHT_LABELS = {
    "crash": "confirmed-repro",
    "wrong-value": "needs-decision",  # Nothing in the project says that it reads decimals.
    "fixed-since": "already-fixed",
    "does-not-reproduce": "no-repro",
    "vague": "needs-info",
}
_OTHER_VERDICTS = {
    "wrong-value": "AS DESCRIBED",
    "fixed-since": "ALREADY FIXED",
    "does-not-reproduce": "NOT REPRODUCED",
    "vague": "INCONCLUSIVE",
}


def a_report_and_its_verdict(stage: Stage) -> None:
    stage.begin("A report, and its verdict")
    repository = stage.add_repository("example/durations", project.build)
    stage.expect(stage.open_issue(repository, "crash"), "REPRODUCED", RIGHT_LABELS["crash"])


def a_pull_request_that_does_not_fix_it(stage: Stage) -> None:
    stage.begin("A pull request that does not fix it")
    old = "    words = []\n"
    new = f'    if seconds < 0:\n        return "0 seconds"\n{old}'
    title = "Handle times that have run out"
    pull = stage.open_pull("wrong-fix", stage.threads["crash"], title, _WRITING, old, new)
    stage.comment(pull, "contributor", "/triage test")
    stage.expect(pull, None)  # Only someone with write access may have its code run.
    stage.comment(pull, "maintainer", "/triage test")
    stage.expect(pull, "STILL FAILS")


def a_pull_request_that_does(stage: Stage) -> None:
    stage.begin("A pull request that does")
    crash, old = stage.threads["crash"], "    last = words.pop()\n"
    new = f'    if not words:\n        return "0 seconds"\n{old}'
    pull = stage.open_pull("right-fix", crash, "Write zero as 0 seconds", _WRITING, old, new)
    stage.comment(crash, "maintainer", f"/triage test #{pull.number}")
    stage.expect(pull, "FIXES IT")


def the_other_verdicts(stage: Stage) -> None:
    stage.begin("The other verdicts")
    repository = stage.threads["crash"].repository
    issues = {name: stage.open_issue(repository, name) for name in _OTHER_VERDICTS}
    for name, issue in issues.items():
        stage.expect(issue, _OTHER_VERDICTS[name], RIGHT_LABELS[name])


def a_correction(stage: Stage) -> None:
    stage.begin("A correction")
    issue = stage.threads["wrong-value"]
    stage.comment(issue, "maintainer", "/triage bug")
    stage.expect(issue, "REPRODUCED", "confirmed-repro")


def a_bug_in_a_web_application(stage: Stage) -> None:
    stage.begin("A bug in a web application, from the requests that its report quotes")
    repository = stage.add_repository("example/shelf", web_project.build)
    stage.expect(stage.open_issue(repository, "server-error"), "REPRODUCED", "confirmed-repro")


CHAPTERS = (
    a_report_and_its_verdict,
    a_pull_request_that_does_not_fix_it,
    a_pull_request_that_does,
    the_other_verdicts,
    a_correction,
    a_bug_in_a_web_application,
)
