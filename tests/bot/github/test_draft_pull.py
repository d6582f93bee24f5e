from functools import partial

import pytest

from bot.github.write.draft_pull import DraftPull
from bot.github.write.proposal import Proposal
from tests.fake_github.state import Event
from tests.support.reports import bare_report
from tests.support.repos import Repo

BRANCH = "verdict/issue-1"
FILES = {"src/run.py": "print('café')\r\n", "tests/new/test_run.py": "def test_run(): ...\n"}
URL = "https://github.example/acme/widgets/pull/2"


@pytest.fixture(autouse=True)
def repo(github, repository, issue, tmp_path):
    github.permissions |= {"contents": "write", "pull_requests": "write"}
    repo = Repo(tmp_path / "code")
    repo.commit({"src/run.py": "print()\n", "src/other.py": ""})
    (repo.path / "src/run.py").chmod(0o755)
    (repo.path / "link").symlink_to("src")
    repo.commit({}, tag="base")
    repository.code = repo.path
    return repo


@pytest.fixture
def propose(app, github, issue, thread_of, repo):
    """Gives the report's `proposed_fix`."""
    base = {"commit": repo.git("rev-parse", "base")}
    writer = partial(app.fix_client, github.installation_id, issue.repository.id)

    async def propose(files=FILES, *, objection=None, **changes):
        report = bare_report(verdict="reproduced", base=base, **changes)
        pull = DraftPull(await thread_of(issue), github.bot, writer, objection)
        return (await pull.propose(Proposal(report=report, files=files))).proposed_fix

    return propose


def pulls(repository):
    return [issue for issue in repository.issues.values() if issue.pull]


def pushing_tokens(github):
    return {t for t, grant in github.tokens.items() if grant.permissions.get("contents") == "write"}


async def test_one_commit_on_the_reports_base_and_one_draft(github, repository, repo, propose):
    newer = repo.commit({"README.md": "The default branch has moved on."})
    fix = await propose(proposed_fix={"text": "Print it."})

    assert (fix.text, fix.pull_request_url, fix.decision) == ("Print it.", URL, "")
    (opened,) = pulls(repository)
    assert (opened.pull.draft, opened.pull.head, opened.pull.base) == (True, BRANCH, "main")
    assert opened.body.startswith("Fixes #1.\n")
    assert repo.git("rev-parse", f"{BRANCH}^@", "main").split() == [
        repo.git("rev-parse", "base"),
        newer,
    ]
    assert repo.git("log", "-1", "--format=%B", BRANCH) == f"{opened.title}\n\n[skip ci]"
    changes = [row.split() for row in repo.git("diff", "--raw", "base", BRANCH).splitlines()]
    assert [(row[1], row[-1]) for row in changes] == [
        *zip(["100755", "100644"], FILES, strict=True)
    ]
    assert repo.git("show", f"{BRANCH}:src/run.py") == "print('café')"
    assert repo.git("cat-file", "-s", f"{BRANCH}:src/run.py") == "16"

    (token,) = pushing_tokens(github)
    assert {call.token for call in github.calls_to("POST /repos")} == {token}
    grant = github.tokens[token]
    assert grant.permissions == {"contents": "write", "pull_requests": "write"}
    assert grant.repository_ids == [repository.id]


async def test_the_token_is_not_kept_for_the_next_job(github, repository, propose):
    repository.has_drafts = False
    await propose()
    await propose()
    assert len(pushing_tokens(github)) == 2


async def test_a_repeated_step_and_a_later_run_point_to_the_same_one(github, propose):
    first = await propose()
    github.calls.clear()
    assert await propose() == first
    later = await propose({}, proposed_fix={"text": "", "decision": "One is linked already."})
    assert later.pull_request_url == URL
    assert later.decision.startswith("An earlier run opened it")
    assert github.writes() == []


@pytest.mark.parametrize("write", ["git/trees", "git/commits", "git/refs", "pulls"])
async def test_a_write_whose_answer_is_lost(github, repository, repo, propose, write):
    github.fail(f"POST .*/{write}", None, after_effect=True)
    assert (await propose()).pull_request_url == URL
    assert len(pulls(repository)) == 1
    assert repo.git("rev-list", "--count", f"base..{BRANCH}") == "1"


async def test_a_pull_request_that_shows_up_late_keeps_its_branch(github, repo, propose):
    await propose()
    tip = repo.git("rev-parse", BRANCH)
    github.fail("GET .*/pulls$", 200, document=[])
    assert (await propose()).pull_request_url == URL
    assert repo.git("rev-parse", BRANCH) == tip


async def test_an_outage_is_a_sentence_and_a_later_run_finishes_the_work(github, repo, propose):
    github.fail("POST .*/pulls", 502, times=4)
    assert "GitHub did not answer" in (await propose()).decision
    tip = repo.git("rev-parse", BRANCH)
    assert (await propose()).pull_request_url == URL
    assert repo.git("rev-parse", BRANCH) == tip


async def test_someone_elses_branch_is_left_alone(repository, repo, propose):
    repo.git("switch", "--quiet", "--create", BRANCH)
    theirs = repo.commit({"src/run.py": "mine"}, "Fix: parse() crashes on days\n\n[skip ci]")
    assert f"`{BRANCH}` exists already and holds other work" in (await propose()).decision
    assert (repo.git("rev-parse", BRANCH), pulls(repository)) == (theirs, [])


async def test_a_branch_that_was_pushed_to_meanwhile_is_not_removed(github, repo, propose):
    github.fail("POST .*/pulls", 422)
    github.fail("GET .*/git/ref/", 200, document={"object": {"sha": "a" * 40}})
    assert "GitHub refused" in (await propose()).decision
    assert repo.git("branch", "--list", BRANCH)


@pytest.mark.parametrize(("state", "ours"), [("closed", True), ("open", False)])
async def test_no_second_one_from_the_branch(github, repository, propose, state, ours):
    repository.add_pull(head=BRANCH, state=state).author = github.bot if ours else "maintainer"
    fix = await propose()
    assert "pull request 2 was made from" in fix.decision
    assert (fix.pull_request_url, github.writes()) == (None, [])


async def test_a_forks_branch_of_the_same_name_is_not_ours(github, repository, propose):
    fork = github.add_repository("acme/fork")
    repository.add_pull(head=BRANCH, fork=fork, state="closed")
    assert (await propose()).pull_request_url.endswith("/pull/3")


@pytest.mark.parametrize("how", ["timeline", "search", "sidebar"])
async def test_one_linked_since_the_snapshot_stops_it(github, repository, issue, propose, how):
    pull = repository.add_pull("Mend #1" if how == "search" else "Mend it")
    issue.events += [Event("cross-referenced", source=pull)] * (how == "timeline")
    issue.closing_pulls += [pull] * (how == "sidebar")
    assert "an open pull request is linked" in (await propose()).decision
    assert (github.writes(), pushing_tokens(github)) == ([], set())


async def test_links_that_cannot_be_seen_stop_it(github, propose):
    github.fail("/search", 422)
    assert "did not show every pull request" in (await propose()).decision
    assert github.writes() == []


async def test_an_objection_stops_a_new_one_and_hides_no_earlier_one(github, propose):
    assert (
        "because the issue is closed" in (await propose(objection="the issue is closed")).decision
    )
    assert github.writes() == []
    await propose()
    assert (await propose(objection="the issue is closed")).pull_request_url == URL


@pytest.mark.parametrize("permission", ["contents", "pull_requests"])
async def test_a_missing_permission_is_a_sentence(github, propose, permission):
    github.permissions[permission] = "read"
    assert "lacks write permission" in (await propose()).decision
    assert github.writes() == []


async def test_without_drafts_no_other_kind_is_opened_and_no_branch_left(repository, repo, propose):
    repository.has_drafts = False
    assert "cannot have draft pull requests" in (await propose()).decision
    assert (pulls(repository), repo.git("branch", "--list", BRANCH)) == ([], "")


async def test_a_rule_against_new_branches_is_a_sentence(github, propose):
    github.fail("POST .*/git/refs", 422, message="Cannot create ref due to creations restricted")
    assert "GitHub refused the branch" in (await propose()).decision


@pytest.mark.parametrize("path", ["link", "link/test_run.py", "src"])
async def test_only_plain_files_are_replaced(github, propose, path):
    assert f"because `{path}` is " in (await propose({path: "text"})).decision
    assert github.writes() == []


async def test_a_failed_look_for_an_earlier_one_leaves_the_report_alone(github, propose):
    github.fail("GET .*/pulls$", 403)
    assert await propose({}) is None
