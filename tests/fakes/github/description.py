"""GitHub's own descriptions of its APIs, cut to what the fake serves."""

import fcntl
import hashlib
import json
import re
from functools import cache, reduce
from pathlib import Path
from urllib.parse import unquote

from graphql import build_client_schema
from openapi_schema_validator import OAS30Validator

_TESTS = Path(__file__).parents[2]
_PACKAGES = _TESTS / "node_modules"
_PROSE = ("description", "example", "examples", "title", "discriminator")  # the last points at names that are cut
_GRAPHQL_TYPES = {
    *("Query", "Mutation", "Repository", "PullRequest", "PageInfo", "ID", "Int", "BigInt", "String", "Boolean"),
    *("PullRequestReviewThread", "PullRequestReviewThreadConnection"),
    *("PullRequestReviewComment", "PullRequestReviewCommentConnection"),
    *("ResolveReviewThreadInput", "ResolveReviewThreadPayload", "PullRequestReviewThreadResolutionReason"),
    *("UnresolveReviewThreadInput", "UnresolveReviewThreadPayload"),
    *("CreateCommitOnBranchInput", "CreateCommitOnBranchPayload", "CommittableBranch", "CommitMessage", "Commit"),
    *("FileChanges", "FileAddition", "FileDeletion", "Base64String", "GitObjectID"),
}
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False}
_BLANK_FORMATS = {"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.invalid/"}


class Operation:
    def __init__(self, name, method, path, query, body, responses):
        self.name, self.method, self.query, self.body, self.responses = name, method, query, body, responses
        path = path.replace("{path}", "(.+)")
        self._pattern = re.compile(
            re.sub(r"\{(\w+)\}", lambda m: r"(\d+)" if m[1].endswith(("_id", "_number")) else "([^/]+)", path)
        )

    def arguments(self, method, path):
        """The values in the path, if the request is for this operation."""
        found = method == self.method and self._pattern.fullmatch(path)
        return [unquote(group) for group in found.groups()] if found else None

    def request_errors(self, query, body):
        errors = [f"unknown parameter {name}" for name in query if name not in self.query]
        for name in query.keys() & self.query.keys():
            is_number = self.query[name].get("type") == "integer" and query[name].isdecimal()
            errors += _errors(self.query[name], int(query[name]) if is_number else query[name])
        if self.body:
            errors += _errors(self.body, body) or _unknown_fields(self.body, body)
        return errors

    def answer(self, status, fields):
        """The fields, with blanks for the others that GitHub always sends, and what is wrong with the result."""
        schema = self.responses[str(status)]
        body = filled(schema, fields)
        return body, _errors(schema, body)


def filled(schema, value):
    schema = (schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf") or [schema])[0]
    if isinstance(value, list):
        return [filled(schema.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    blanks = {name: _blank(properties.get(name, {})) for name in schema.get("required", ()) if name not in value}
    return blanks | {name: filled(properties.get(name, {}), item) for name, item in value.items()}


def _blank(schema):
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][-1]
    if schema.get("type") in _BLANKS:
        return _BLANK_FORMATS.get(schema.get("format"), _BLANKS[schema["type"]])
    return [] if schema.get("type") == "array" else filled(schema, {})


def _errors(schema, value):
    return [f"{error.json_path}: {error.message[:200]}" for error in OAS30Validator(schema).iter_errors(value)]


def _unknown_fields(schema, value):
    """GitHub ignores a field that it does not know, so a misspelt one would go unnoticed."""
    if isinstance(value, list):
        return [error for item in value for error in _unknown_fields(schema.get("items", {}), item)]
    if not isinstance(value, dict) or "properties" not in schema:
        return []
    known = schema["properties"]
    errors = [f"unknown field {name}" for name in value if name not in known]
    return errors + [error for name in value if name in known for error in _unknown_fields(known[name], value[name])]


@cache
def operations(names):
    cut = _cached("rest", names, lambda: _cut_rest(names))
    return {name: Operation(name, **cut[name]) for name in names}


@cache
def graphql_schema():
    return build_client_schema(_cached("graphql", (), _cut_graphql))


def webhook_examples(event):
    """Octokit's recorded payloads of one event."""
    events = _read("@octokit/webhooks-examples/api.github.com/index.json")
    return next(entry["examples"] for entry in events if entry["name"] == event)


def _read(name):
    return json.loads((_installed() / name).read_bytes())


def _installed():
    assert (_PACKAGES / "@octokit").is_dir(), "GitHub's API descriptions are missing: run `npm install --prefix tests`"
    return _PACKAGES


def _cached(kind, names, make):
    inputs = Path(__file__).read_bytes() + (_TESTS / "package.json").read_bytes() + repr(names).encode()
    file = _installed() / ".cache" / f"github-{kind}-{hashlib.sha256(inputs).hexdigest()[:16]}.json"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        with (_TESTS / "package.json").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # one test process cuts, and the others wait for it
            if not file.exists():
                draft = file.with_suffix(".part")
                draft.write_text(json.dumps(make()))
                draft.replace(file)
    return json.loads(file.read_bytes())


def _cut_rest(names):
    document = _read("@octokit/openapi/generated/api.github.com.json")

    def inline(node, are_names=False):
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inline(reduce(dict.get, node["$ref"].split("/")[1:], document))
        kept = {key: item for key, item in node.items() if are_names or key not in _PROSE}
        if kept.get("nullable") is True and "enum" in kept:  # the description means null to be allowed here
            kept["enum"] = [None, *kept["enum"]]
        return {key: inline(item, key == "properties" and not are_names) for key, item in kept.items()}

    def schema(holder):
        return inline(holder).get("content", {}).get("application/json", {}).get("schema")

    return {
        spec["operationId"]: {
            "method": method.upper(),
            "path": path,
            "query": {p["name"]: p["schema"] for p in inline(spec.get("parameters", [])) if p["in"] == "query"},
            "body": schema(spec.get("requestBody", {})),
            "responses": {status: schema(response) for status, response in spec["responses"].items() if status < "300"},
        }
        for path, methods in document["paths"].items()
        for method, spec in methods.items()
        if spec.get("operationId") in names
    }


def _cut_graphql():
    def served(member):
        kind = member["type"]
        while kind["name"] is None:
            kind = kind["ofType"]
        return kind["name"] in _GRAPHQL_TYPES

    def cut(kind):
        fields = [f | {"args": list(filter(served, f["args"]))} for f in kind["fields"] or () if served(f)]
        return kind | {"fields": fields, "interfaces": []} if kind["kind"] == "OBJECT" else kind

    document = _read("@octokit/graphql-schema/schema.json")
    schema = document.get("data", document)["__schema"]
    types = [cut(kind) for kind in schema["types"] if kind["name"] in _GRAPHQL_TYPES]
    return {"__schema": schema | {"types": types, "directives": []}}
