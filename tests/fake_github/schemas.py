"""GitHub's own descriptions of its APIs, and its real example payloads."""

import json
import re
from functools import cache, cached_property

from graphql import build_schema
from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from tests.fake_github import npm

_API_VERSION = "2026-03-10"


@cache
def example_payloads():
    """Event name to payloads."""
    file = npm.fetch("@octokit/webhooks-examples@7.6.1", "api.github.com/index.json")
    return {event["name"]: event["examples"] for event in json.loads(file.read_bytes())}


def _adapt(node):
    """Require only what this version of the API sends, and put `nullable` in plain JSON Schema."""
    for change in node.get("x-github-breaking-changes", []):
        if "required" in change["patch"] and "required" in node:
            node["required"] = [it for it in node["required"] if it in change["patch"]["required"]]
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


class Schemas:
    """Each check returns a list of what is wrong."""

    def __init__(self):
        file = npm.fetch("@octokit/openapi@24.0.0", "generated/api.github.com.json")
        self._openapi = json.loads(file.read_bytes(), object_hook=_adapt)
        self._validator = Draft4Validator({"components": self._openapi["components"]})
        self._passed = set()

    @cached_property
    def graphql(self):
        file = npm.fetch("@octokit/graphql-schema@16.0.0", "schema.graphql")
        return build_schema(file.read_text(), assume_valid=True, no_location=True)

    def check_webhook(self, name, payload):
        return self._check(name, {"$ref": f"#/components/schemas/{name}"}, payload)

    def check_exchange(self, request, body, response):
        path = request.match_info.route.resource.canonical
        name = f"{request.method} {path}"
        operation = self._openapi["paths"].get(path, {}).get(request.method.lower())
        if operation is None:
            return [f"{name}: GitHub has no such operation"]
        return [
            *self._check_request(f"{name}, request", operation, request, body),
            *self._check_response(f"{name}, response {response.status}", operation, response),
        ]

    def _check_request(self, name, operation, request, body):
        known = {self._resolve(parameter)["name"] for parameter in operation.get("parameters", [])}
        problems = [f"{name}: unknown parameter {key}" for key in request.query if key not in known]
        if request.headers.get("X-GitHub-Api-Version") != _API_VERSION:
            problems.append(f"{name}: not for API version {_API_VERSION}")
        if "requestBody" not in operation:
            return problems + [f"{name}: takes no body"] * (body is not None)
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        # The description lets unknown keys pass, and GitHub would silently drop a misspelt one.
        keys = {key for form in schema.get("oneOf", [schema]) for key in form["properties"]}
        problems += [f"{name}: unknown key {key}" for key in body or {} if key not in keys]
        return problems + self._check(name, schema, body)

    def _check_response(self, name, operation, response):
        described = operation["responses"].get(str(response.status))
        if described is None and response.status < 300:
            return [f"{name}: GitHub never gives this status"]
        if response.status == 204 or response.content_type == "application/vnd.github.diff":
            return []
        # Errors that any operation can give, such as 401, are mostly not listed.
        content = self._resolve(described or {}).get("content", {}).get("application/json")
        schema = content["schema"] if content else {"$ref": "#/components/schemas/basic-error"}
        return self._check(name, schema, json.loads(response.body))

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._openapi["components"][kind][name]

    def _check(self, name, schema, document):
        # Ids, ports and times differ in every test, and validating is most of what the fake does.
        key = (name, re.sub(r"\d+", "0", json.dumps(document)))
        if key in self._passed:
            return []
        if error := best_match(self._validator.evolve(schema=schema).iter_errors(document)):
            return [f"{name}: {error.json_path}: {error.message[:300]}"]
        self._passed.add(key)
        return []
