"""Review threads and guarded commits, which only GraphQL has. Documents are run against GitHub's own schema."""

from base64 import b64decode
from functools import partial

from graphql import graphql_sync

from tests.fakes.github import access
from tests.fakes.github.description import graphql_schema
from tests.fakes.github.records import RefusedError, found

_ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND", 409: "STALE_DATA"}


def execute(github, request):
    token = access.identify(github, request)
    if token is None:
        raise RefusedError(401, "This endpoint requires you to be authenticated.")
    root = _Root(github, token)
    result = graphql_sync(graphql_schema(), request.json["query"], root, variable_values=request.json.get("variables"))
    errors = []
    for error in result.errors or ():
        if isinstance(error.original_error, RefusedError):
            errors.append(error.formatted | {"type": _ERROR_TYPES[error.original_error.status]})
        else:
            github.violations.append(f"graphql: {error.message}")
            errors.append(error.formatted)
    return {"data": result.data} | ({"errors": errors} if errors else {})


class _Root:
    def __init__(self, github, token):
        self._github, self._token = github, token
        self.resolveReviewThread = partial(self._resolve, True)
        self.unresolveReviewThread = partial(self._resolve, False)
        self.createCommitOnBranch = self._commit

    def repository(self, _, owner, name, **__):
        repo = self._github.find(owner, name)
        access.authorize(self._token, repo, "pull_requests", "read")

        def pull_request(_, number):
            pull = found(next((pull for pull in repo.pulls if pull.number == number), None))
            return {"reviewThreads": self._connection([self._thread(pull, first) for first in pull.threads])}

        return {"pullRequest": pull_request}

    def _resolve(self, resolved, _, input):
        pulls = [pull for repo in self._github.repositories.values() for pull in repo.pulls]
        threads = {f"PRRT_{first.id}": (pull, first) for pull in pulls for first in pull.threads}
        pull, first = found(threads.get(input["threadId"]))
        for scope in ("pull_requests", "contents"):
            access.authorize(self._token, pull.repository, scope, "write")
        first.resolved = resolved
        return {"thread": self._thread(pull, first)}

    def _commit(self, _, input):
        repo = self._github.find(*input["branch"]["repositoryNameWithOwner"].split("/"))
        access.authorize(self._token, repo, "contents", "write")
        branch, parent = input["branch"]["branchName"], input["expectedHeadOid"]
        if found(repo.tip(branch)) != parent:
            raise RefusedError(409, f"The branch is not at {parent}.")
        files = {file["path"]: b64decode(file["contents"], validate=True) for file in input["fileChanges"]["additions"]}
        sha = repo.storage.commit(f"refs/heads/{branch}", parent, files, "\n\n".join(input["message"].values()))
        repo.branch_moved(branch, sha, self._token.login)
        return {"commit": {"oid": sha}}

    def _thread(self, pull, first):
        comments = [{"fullDatabaseId": str(comment.id), "databaseId": comment.id} for comment in pull.thread(first)]
        state = {"id": f"PRRT_{first.id}", "isResolved": first.resolved, "isOutdated": first.line is None}
        return state | {"comments": self._connection(comments)}

    def _connection(self, nodes):
        def page(_, first=None, after=None):
            if first is None or not 1 <= first <= 100:
                raise ValueError("A connection needs `first`, from 1 to 100")
            start = int(after or 0)
            end = start + min(first, self._github.page_size)
            return {"nodes": nodes[start:end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}

        return page
