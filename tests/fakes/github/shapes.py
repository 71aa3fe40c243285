"""Records as GitHub's JSON. Only fields with a meaning here are given: the description supplies blanks for the rest."""

import zlib
from datetime import UTC, datetime


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _identity(record):
    at = timestamp(record.created_at)
    return {"id": record.id, "node_id": f"N_{record.id}", "created_at": at, "updated_at": at}


def user(login):
    return {"login": login, "id": zlib.crc32(login.encode()), "type": "Bot" if login.endswith("[bot]") else "User"}


def app(record, url):
    fields = {"slug": record.slug, "name": record.slug, "permissions": record.permissions, "events": record.events}
    return _identity(record) | fields | {"owner": user("operator"), "html_url": f"{url}/github-apps/{record.slug}"}


def repository(repo, fork_owner=None):
    owner = fork_owner or repo.owner
    return {
        "id": zlib.crc32(f"{owner}/{repo.name}".encode()) if fork_owner else repo.id,
        "name": repo.name,
        "full_name": f"{owner}/{repo.name}",
        "owner": user(owner) | ({} if fork_owner else {"type": "Organization"}),
        "private": repo.private,
        "fork": bool(fork_owner),
        "default_branch": repo.default_branch,
        "html_url": f"{repo.github.url}/{owner}/{repo.name}",
        "clone_url": f"{repo.github.url}/{owner}/{repo.name}.git",
    }


def _topic(topic):
    fields = {"number": topic.number, "state": topic.state, "title": topic.title, "body": topic.body or None}
    return _identity(topic) | fields | {"user": user(topic.author), "html_url": topic.url}


def issue(topic):
    return _topic(topic) | ({"pull_request": {"html_url": topic.url}} if topic.is_pull else {})


def pull(record):
    repo = record.repository

    def end(owner, ref, sha, shape):
        return {"label": f"{owner}:{ref}", "ref": ref, "sha": sha, "user": user(owner), "repo": shape}

    head_repository = repository(repo, record.author if record.fork is True else record.fork or None)
    return _topic(record) | {
        "draft": record.draft,
        "merged": record.merged,
        "updated_at": timestamp(record.updated_at),
        "comments": len(record.comments),
        "review_comments": len(record.review_comments),
        "head": end(head_repository["owner"]["login"], record.branch, record.head, head_repository),
        "base": end(repo.owner, record.base, record.base_sha, repository(repo)),
    }


def _pulls_at(repo, sha):
    """GitHub leaves forks out of this list."""

    def end(ref, commit):
        return {"ref": ref, "sha": commit, "repo": {"id": repo.id, "name": repo.name, "url": repo.url}}

    return [
        {"id": pull.id, "number": pull.number, "head": end(pull.branch, sha), "base": end(pull.base, pull.base_sha)}
        for pull in repo.open_pulls
        if pull.head == sha and not pull.fork
    ]


def check_suite(repo, sha, owner):
    suite_id = zlib.crc32(f"{owner.id}{sha}".encode())
    return {"id": suite_id, "head_sha": sha, "app": app(owner, repo.github.url), "pull_requests": _pulls_at(repo, sha)}


def check_run(repo, run):
    suite = check_suite(repo, run.head_sha, run.app)
    names = ("id", "name", "head_sha", "status", "conclusion", "external_id", "details_url")
    return {name: getattr(run, name) for name in names} | {
        "html_url": f"{repo.url}/runs/{run.id}",
        "started_at": timestamp(run.created_at),
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": run.text,
            "annotations_count": len(run.annotations),
        },
        "app": suite["app"],
        "check_suite": suite,
        "pull_requests": suite["pull_requests"],
    }


def comment(topic, record):
    return _identity(record) | {
        "body": record.body,
        "user": user(record.author),
        "html_url": f"{topic.url}#issuecomment-{record.id}",
        "performed_via_github_app": record.app and app(record.app, topic.repository.github.url),
    }


def review(topic, record):
    state = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}[record.event]
    fields = {"id": record.id, "body": record.body, "commit_id": record.commit_id, "state": state}
    return fields | {"user": user(record.author), "html_url": f"{topic.url}#pullrequestreview-{record.id}"}


def review_comment(topic, record):
    optional = {"line": record.line, "start_line": record.start_line, "in_reply_to_id": record.in_reply_to_id}
    return {
        **_identity(record),
        **{name: value for name, value in optional.items() if value},
        "body": record.body,
        "user": user(record.author),
        "html_url": f"{topic.url}#discussion_r{record.id}",
        "pull_request_review_id": record.review_id,
        "path": record.path,
        "side": record.side,
        "original_line": record.original_line,
        "commit_id": topic.head if record.line else record.commit_id,
        "original_commit_id": record.commit_id,
    }


def delivery(attempt):
    payload = attempt.event.payload
    return {
        "id": attempt.id,
        "guid": attempt.event.guid,
        "event": attempt.event.name,
        "action": payload.get("action"),
        "delivered_at": timestamp(attempt.created_at),
        "redelivery": attempt.redelivery,
        "status": "OK" if attempt.acknowledged else "failed",
        "status_code": attempt.status,
        "installation_id": payload["installation"]["id"],
        "repository_id": payload.get("repository", {}).get("id"),
    }
