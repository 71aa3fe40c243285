"""Issues and pull requests, and what people do to them."""

import time
from functools import wraps

from tests.fakes.github import shapes
from tests.fakes.github.records import Comment, Review, ReviewComment, new_id


def action(method):
    """Changes the state in one step, then delivers the webhooks that the change caused."""

    @wraps(method)
    def act(self, *arguments, **options):
        with self.github.lock:
            result = method(self, *arguments, **options)
        self.github.webhooks.dispatch(self.github.webhooks.take_unsent())
        return result

    return act


class Issue:
    is_pull = False

    def __init__(self, repository, title, body, author):
        self.repository, self.github = repository, repository.github
        self.id, self.created_at, self.number = new_id(), time.time(), len(repository.topics) + 1
        self.title, self.body, self.author, self.state = title, body, author, "open"
        self.url = f"{repository.url}/{'pull' if self.is_pull else 'issues'}/{self.number}"
        self.comments = []

    @property
    def bot_comments(self):
        return [comment for comment in self.comments if comment.app is self.github.app]

    @action
    def edit(self, *, title=None, body=None, by=None):
        new = {name: value for name, value in {"title": title, "body": body}.items() if value is not None}
        changes = {name: {"from": getattr(self, name)} for name in new}
        vars(self).update(new)
        self.announce("edited", by, changes=changes)

    @action
    def close(self, by=None):
        self.state = "closed"
        self.announce("closed", by)

    @action
    def reopen(self, by=None):
        self.state = "open"
        self.announce("reopened", by)

    @action
    def comment(self, body, by="maintainer"):
        return self.add_comment(Comment(by, body))

    @action
    def edit_comment(self, comment, body, by=None):
        self.change_comment(comment, body, by or comment.author)

    @action
    def delete_comment(self, comment, by="maintainer"):
        self.comments.remove(comment)
        self.announce_comment("deleted", comment, by)

    def add_comment(self, comment):
        self.comments.append(comment)
        self.announce_comment("created", comment, comment.author)
        return comment

    def change_comment(self, comment, body, by):
        changes = {"body": {"from": comment.body}}
        comment.body, comment.edits = body, comment.edits + 1
        self.announce_comment("edited", comment, by, changes=changes)

    def announce(self, what, by, **fields):
        self.repository.emit("issues", what, by or self.author, issue=shapes.issue(self), **fields)

    def announce_comment(self, what, comment, by, **fields):
        shape = shapes.comment(self, comment)
        self.repository.emit("issue_comment", what, by, issue=shapes.issue(self), comment=shape, **fields)


class Pull(Issue):
    """A fork's commits exist only under `refs/pull/N/head`: its branch name means nothing in the repository."""

    is_pull = True

    def __init__(self, repository, title, body, author, *, base, branch, fork, draft):
        super().__init__(repository, title, body, author)
        self.base, self.branch, self.fork, self.draft = base, branch or f"change-{self.number}", fork, draft
        self.base_sha, self.head, self.merged = repository.tip(base), None, False
        self.ref = f"refs/pull/{self.number}/head"
        self.reviews, self.review_comments, self.updated_at = [], [], self.created_at

    @property
    def threads(self):
        """The comments that open a thread."""
        return [comment for comment in self.review_comments if comment.in_reply_to_id is None]

    def thread(self, first):
        return [comment for comment in self.review_comments if first.id in (comment.id, comment.in_reply_to_id)]

    def checks(self, name="verdictbot"):
        return self.repository.checks(self.head, name)

    def check(self, name="verdictbot"):
        return self.repository.check(self.head, name)

    def wait_for_check(self, name="verdictbot", **options):
        return self.repository.wait_for_check(self.head, name, **options)

    @action
    def push(self, files, message="Change", *, force=False, by=None):
        """Add a commit, or with `force` replace all of them by one on the base branch's tip."""
        self.commit(self.repository.tip(self.base) if force else self.head, files, message, by or self.author)
        return self.head

    @action
    def retarget(self, base, by=None):
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base, self.base_sha = base, self.repository.tip(base)
        self.announce("edited", by, changes=changes)

    @action
    def set_draft(self, draft, by=None):
        self.draft = draft
        self.announce("converted_to_draft" if draft else "ready_for_review", by)

    @action
    def merge(self, by="maintainer"):
        sha = self.repository.storage.merge(f"refs/heads/{self.base}", self.repository.tip(self.base), self.head)
        self.state, self.merged = "closed", True
        self.announce("closed", by)
        return sha

    @action
    def comment_on_line(self, path, line, body, by="maintainer"):
        return self.add_review(Review(by, "", self.head), [{"path": path, "line": line, "body": body}]).comments[0]

    @action
    def reply(self, first, body, by="maintainer"):
        return self.add_reply(first, body, by)

    def commit(self, parent, files, message, by):
        if self.fork:
            self.move_head(self.repository.storage.commit(self.ref, parent, files, message), by)
        else:
            sha = self.repository.storage.commit(f"refs/heads/{self.branch}", parent, files, message)
            self.repository.branch_moved(self.branch, sha, by)

    def move_head(self, sha, by):
        before, self.head = self.head, sha
        self.repository.storage.git("update-ref", self.ref, sha)
        if before is None:
            return
        hunks = self.repository.storage.hunks(f"{before}..{sha}", context=0) if self.review_comments else {}
        for comment in self.review_comments:
            if comment.line and comment.side == "RIGHT":
                comment.line = _moved(comment.line, hunks.get(comment.path, []))
        self.announce("synchronize", by, before=before, after=sha)

    def add_review(self, review, drafts):
        self.reviews.append(review)
        for draft in drafts:
            place = {name: draft[name] for name in ("path", "line", "side", "start_line") if name in draft}
            place |= {"review_id": review.id, "commit_id": review.commit_id, "original_line": draft["line"]}
            comment = ReviewComment(review.author, draft["body"], in_reply_to_id=draft.get("in_reply_to_id"), **place)
            review.comments.append(comment)
            self.review_comments.append(comment)
            self.announce_comment("created", comment, review.author)
        return review

    def add_reply(self, first, body, by):
        """GitHub wraps each reply in an empty review of its own."""
        draft = {"path": first.path, "line": first.line or first.original_line, "in_reply_to_id": first.id}
        return self.add_review(Review(by, "", first.commit_id), [draft | {"body": body}]).comments[0]

    def announce(self, what, by, **fields):
        self.updated_at = time.time()
        shape = shapes.pull(self)
        self.repository.emit("pull_request", what, by or self.author, number=self.number, pull_request=shape, **fields)

    def announce_comment(self, what, comment, by, **fields):
        self.updated_at = max(self.updated_at, comment.created_at)
        if isinstance(comment, ReviewComment):
            fields |= {"pull_request": shapes.pull(self), "comment": shapes.review_comment(self, comment)}
            self.repository.emit("pull_request_review_comment", what, by, **fields)
        else:
            super().announce_comment(what, comment, by, **fields)


def _moved(line, hunks):
    """Where a line is after these hunks, or None if they changed it."""
    if any(hunk.source_start <= line < hunk.source_start + hunk.source_length for hunk in hunks):
        return None
    return line + sum(hunk.target_length - hunk.source_length for hunk in hunks if hunk.source_start < line)
