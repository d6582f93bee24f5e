"""An organisation's single-select issue fields, such as Priority, and their values on an issue."""

from pydantic import AliasPath, BaseModel, Field

from bot.github.api.errors import RefusedError
from bot.github.read.thread import Thread

_QUERY = """
query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    issueFields(first: 100) {
      nodes { ... on IssueFieldSingleSelect { id: fullDatabaseId  name  options { name } } }
    }
  }
}
"""


class _FieldOption(BaseModel):
    name: str


class IssueField(BaseModel):
    """GraphQL gives an empty object for a field of any other kind."""

    id: int | None = None
    name: str = ""
    options: list[_FieldOption] | None = None

    def option(self, name: str) -> str | None:
        return next((it.name for it in self.options or [] if it.name.lower() == name.lower()), None)


class _OfferedFields(BaseModel):
    nodes: list[IssueField | None] = Field(
        [], validation_alias=AliasPath("repository", "issueFields", "nodes")
    )


class _FieldValue(BaseModel):
    issue_field_id: int
    value: str | float | None = None
    single_select_option: _FieldOption | None = None


async def read_fields(thread: Thread) -> dict[str, IssueField]:
    """By name, in lower case. Empty for a person's repository, or on an older GitHub."""
    owner, name = thread.repository.full_name.split("/")
    try:
        # REST would need a permission on the whole organisation.
        answer = await thread.client.query(_OfferedFields, _QUERY, owner=owner, name=name)
    except RefusedError:
        return {}
    return {field.name.lower(): field for field in answer.nodes if field and field.options}


async def read_value(thread: Thread, field: IssueField) -> str | None:
    for it in await thread.client.pages(_FieldValue, f"{thread.path}/issue-field-values"):
        if it.issue_field_id == field.id and it.single_select_option:
            return it.single_select_option.name
        if it.issue_field_id == field.id and it.value is not None:
            return str(it.value)
    return None


async def write_value(thread: Thread, field: IssueField, option: str) -> None:
    values = [{"field_id": field.id, "value": option}]
    await thread.client.post(f"{thread.path}/issue-field-values", {"issue_field_values": values})
