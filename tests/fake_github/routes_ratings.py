"""Issue types and fields. A repository has none until `offer_types` or `offer_fields` is called."""

from aiohttp import web

from tests.fake_github.rest import GITHUB, GRANT, ISSUE, R, Refusal, issue_of, repository_of

routes = web.RouteTableDef()
FIELDS = {"Priority": ["Urgent", "High", "Medium", "Low"], "Effort": ["High", "Medium", "Low"]}


def offer_types(repository, names=("Task", "Bug", "Feature"), *, writable=True):
    repository.extra |= {"types": names, "types_writable": writable}


def offer_fields(repository, fields=FIELDS):
    repository.extra["fields"] = fields


def field_values(issue):
    """A field's name to its value. Tests may change it, as a person would."""
    return issue.extra.setdefault("fields", {})


def _named(number, name):
    return {"id": number, "node_id": f"N_{number}", "name": name}


@routes.get(R + "/issue-types")
async def list_types(request):
    names = repository_of(request, "metadata").extra.get("types")
    if names is None:
        raise Refusal(404, "Not Found")
    return web.json_response([_named(*each) | {"description": None} for each in enumerate(names)])


@routes.patch(ISSUE)
async def set_type(request):
    issue, changes = issue_of(request, "write"), await request.json()
    assert list(changes) == ["type"], "Verdict changes nothing else of an issue"
    if changes["type"] not in (None, *issue.repository.extra.get("types", ())):
        raise Refusal(422, "Validation Failed")
    if issue.repository.extra.get("types_writable"):
        issue.set_type(changes["type"], request[GRANT].login)
    return web.json_response(request.app[GITHUB].documents.issue(issue))


def _values(issue):
    names = list(issue.repository.extra["fields"])
    return web.json_response(
        [
            {
                "issue_field_id": names.index(name),
                "node_id": "N",
                "data_type": "single_select",
                "value": value,
                "single_select_option": {"id": 1, "name": value, "color": "gray"},
            }
            for name, value in field_values(issue).items()
        ]
    )


@routes.get(ISSUE + "/issue-field-values")
async def list_values(request):
    return _values(issue_of(request))


@routes.post(ISSUE + "/issue-field-values")
async def add_values(request):
    issue, given = issue_of(request, "write"), (await request.json())["issue_field_values"]
    if not given:
        field_values(issue).clear()
    for each in given:
        name, options = list(issue.repository.extra["fields"].items())[each["field_id"]]
        if each["value"] not in options:
            raise Refusal(422, "Validation Failed")
        field_values(issue)[name] = each["value"]
    return _values(issue)
