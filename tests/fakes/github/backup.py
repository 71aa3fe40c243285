"""Saves the fake's repositories as JSON data, and restores them in another fake with the same ids and commits."""

from datetime import UTC, datetime

from tests.fakes.github.pulls import Issue, Pull
from tests.fakes.github.records import CheckRun, Comment, Installation, Review, ReviewComment, new_id, skip_ids_up_to
from tests.fakes.github.repository import MergeGroup, Repository

_TIMES = ("created_at", "updated_at")
_ISSUE = ("id", "number", "title", "body", "author", "state", "created_at")
_PULL = (*_ISSUE, "base", "branch", "fork", "draft", "base_sha", "head", "ref", "updated_at")


def save_github(github):
    with github.lock:
        repositories = [_save_repository(repo) for repo in github.repositories.values()]
        return {"last_id": new_id(), "permissions": github.app.permissions, "repositories": repositories}


def restore_github(github, saved):
    skip_ids_up_to(saved["last_id"])
    github.app.permissions = saved["permissions"]
    for repo in saved["repositories"]:
        github.repositories[repo["full_name"]] = _restore_repository(github, repo)


def _save_repository(repo):
    return _save(repo, ("id", "full_name", "private", "default_branch", "installed")) | {
        "installation": repo.installation.id,
        "git": repo.storage.git("fast-export", "--all") + "\n",
        "issues": [_save_issue(issue) for issue in repo.topics.values()],
        "check_runs": [_save(run) for run in repo.check_runs],
        "merge_queue": [_save(group) | {"pull": group.pull.number} for group in repo.merge_queue],
    }


def _save_issue(issue):
    saved = _save(issue, _PULL if issue.is_pull else _ISSUE) | {"comments": list(map(_save, issue.comments))}
    if issue.is_pull:
        saved["reviews"] = [_save(review) | {"comments": []} for review in issue.reviews]
        saved["review_comments"] = list(map(_save, issue.review_comments))
    return saved


def _save(record, names=None):
    fields = {name: getattr(record, name) for name in names or vars(record)}
    times = {name: datetime.fromtimestamp(fields[name], UTC).isoformat() for name in _TIMES if name in fields}
    return fields | times | ({"app": fields["app"].slug} if fields.get("app") else {})


def _restore_repository(github, saved):
    owner = saved["full_name"].partition("/")[0]
    installation = github.installations.setdefault(owner, Installation(owner, id=saved["installation"]))
    options = {name: saved[name] for name in ("private", "default_branch")}
    repo = Repository(github, saved["full_name"], installation, **options)
    repo.id, repo.installed = saved["id"], saved["installed"]
    repo.storage.git("fast-import", "--quiet", stdin=saved["git"].encode())
    for issue in saved["issues"]:
        repo.topics[issue["number"]] = _restore_issue(repo, issue)
    repo.check_runs = [CheckRun(**_fields(github, run)) for run in saved["check_runs"]]
    repo.merge_queue = [MergeGroup(**group | {"pull": repo.topics[group["pull"]]}) for group in saved["merge_queue"]]
    return repo


def _restore_issue(repo, saved):
    if "head" in saved:
        issue = Pull(repo, "", "", "", base=saved["base"], branch=None, fork=False, draft=False)
    else:
        issue = Issue(repo, "", "", "")
    vars(issue).update(_fields(repo.github, saved))
    issue.comments = [Comment(**_fields(repo.github, comment)) for comment in saved["comments"]]
    if issue.is_pull:
        issue.reviews = [Review(**_fields(repo.github, review)) for review in saved["reviews"]]
        issue.review_comments = [ReviewComment(**_fields(repo.github, comment)) for comment in saved["review_comments"]]
    return issue


def _fields(github, saved):
    fields = saved | {name: datetime.fromisoformat(saved[name]).timestamp() for name in _TIMES if name in saved}
    if slug := saved.get("app"):
        fields["app"] = github.app if slug == github.app.slug else github.other_app(slug)
    return fields
