import pytest

from bot.enrich.type_rules import IN_DOUBT
from bot.service.ratings import publish_ratings
from tests.fake_github.routes_ratings import field_values, offer_fields, offer_types
from tests.support.reports import bare_report


def rated(priority="High", effort="Low", areas=(), **more):
    def rating(value):
        return {"value": value, "reason": "Because."}

    fields = {"priority": rating(priority), "effort": rating(effort), "type_reason": "Because."}
    return bare_report(**fields | more, areas=[rating(area) for area in areas])


@pytest.fixture
def publish(github, issue, thread_of, database):
    async def publish(report, names=None):
        await publish_ratings(await thread_of(issue), github.bot, report, database, names or {})

    return publish


async def test_labels_stand_in_for_fields_and_follow_the_report(github, issue, publish):
    await publish(rated())
    assert issue.labels == ["bug", "priority: high", "effort: low"]
    assert len(github.calls_to(r"POST .*/issues/1/labels")) == 1

    writes = github.writes()
    await publish(rated())
    assert github.writes() == writes

    await publish(rated(priority="Low"))
    assert issue.labels == ["bug", "effort: low", "priority: low"]


async def test_the_repositorys_own_labels_are_used(repository, issue, publish):
    repository.labels |= {name: {} for name in ("kind/bug", "P1", "effort/tiny", "Area: Parser")}
    await publish(rated(areas=["area: parser", "area: invented"]))
    assert issue.labels == ["kind/bug", "P1", "Area: Parser"]
    assert len(repository.labels) == 4


async def test_names_choose_a_label_or_turn_it_off(issue, publish):
    await publish(rated(), {"bug": "oops", "priority_high": ""})
    assert issue.labels == ["oops", "effort: low"]


async def test_type_and_fields_come_before_labels(repository, issue, publish):
    offer_types(repository)
    offer_fields(repository)
    await publish(rated())
    await publish(rated(priority="Low"))
    assert issue.type == "Bug"
    assert field_values(issue) == {"Priority": "Low", "Effort": "Low"}
    assert issue.labels == []

    await publish(bare_report(issue_type="question", verdict=None, type_reason="It asks."))
    assert (issue.type, issue.labels) == (None, ["question"])


async def test_a_dropped_type_and_a_renamed_option_fall_back(repository, issue, publish):
    offer_types(repository, writable=False)
    offer_fields(repository, {"Priority": ["Now", "Later"], "Effort": ["Low"]})
    await publish(rated())
    assert issue.labels == ["bug", "priority: high"]
    assert field_values(issue) == {"Effort": "Low"}


async def test_labels_that_people_set_or_removed_stay_so(repository, issue, publish):
    repository.labels |= {"area: cli": {}, "area: parser": {}}
    issue.label("P4")
    await publish(rated(areas=["area: parser"]))
    assert issue.labels == ["P4", "bug", "effort: low", "area: parser"]

    for name in ("bug", "effort: low", "area: parser"):
        issue.unlabel(name)
    await publish(rated(effort="High", areas=["area: parser", "area: cli"]))
    assert issue.labels == ["P4"]


@pytest.mark.parametrize("chosen", ["Task", None])
async def test_types_and_fields_that_people_changed_stay_so(repository, issue, publish, chosen):
    offer_types(repository)
    offer_fields(repository)
    await publish(rated())
    issue.set_type(chosen)
    field_values(issue).clear()
    field_values(issue)["Priority"] = "Urgent"
    await publish(rated(priority="Low"))
    assert (issue.type, field_values(issue), issue.labels) == (chosen, {"Priority": "Urgent"}, [])


async def test_the_owner_of_a_token_is_a_person_too(issue, thread_of, database):
    issue.label("priority: low", "maintainer")
    await publish_ratings(await thread_of(issue), "maintainer", rated(), database, {})
    assert issue.labels == ["priority: low", "bug", "effort: low"]


async def test_a_doubtful_type_is_not_set(issue, publish):
    await publish(bare_report(type_reason=IN_DOUBT))
    assert issue.labels == []


async def test_one_failure_costs_only_its_own_rating(github, repository, issue, publish):
    offer_types(repository)
    github.fail("PATCH ", 422)
    github.fail("POST /graphql", 502, times=99)
    await publish(rated())
    assert issue.labels == ["bug"]


async def test_a_closed_issue_is_left_alone(github, issue, publish):
    issue.close()
    await publish(rated())
    assert github.writes() == []


async def test_nothing_is_set_without_the_timeline(github, publish):
    github.fail("GET .*/timeline", 403)
    await publish(rated())
    assert github.writes() == []
