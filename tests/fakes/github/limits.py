"""What GitHub refuses although its OpenAPI description allows it."""

from tests.fakes.github.records import RefusedError, invalid

_OUTPUT_BYTES = 65_535
_BODY_CHARACTERS = 65_536
_ANNOTATION_TITLE_CHARACTERS = 255


def check_body(body):
    if not body.strip():
        raise invalid("Body cannot be blank")
    if len(body) > _BODY_CHARACTERS:
        raise invalid(f"Body is too long (maximum is {_BODY_CHARACTERS} characters)")


def check_run_fields(run, fields):
    status = "completed" if "conclusion" in fields else fields.get("status", run.status)
    conclusion = fields.get("conclusion", run.conclusion)
    if run.status == "completed" and (status, conclusion) != (run.status, run.conclusion):
        raise invalid("A completed check run cannot change its status or conclusion")
    if status not in ("queued", "in_progress", "completed") or conclusion == "stale":
        raise invalid("Only GitHub can set this status or conclusion")
    if status == "completed" and conclusion is None:
        raise invalid("A completed check run needs a conclusion")
    if not fields.get("details_url", "http://").startswith(("http://", "https://")):
        raise invalid("details_url must use the http or https scheme")
    if "output" in fields:
        _check_output(fields["output"])


def _check_output(output):
    if not output.get("title"):
        raise invalid("An output needs a title")
    for name in ("summary", "text"):
        if len(output.get(name, "").encode()) > _OUTPUT_BYTES:
            raise invalid(f"{name} exceeds a maximum bytesize of {_OUTPUT_BYTES}")
    for note in output.get("annotations", ()):
        if len(note.get("title", "")) > _ANNOTATION_TITLE_CHARACTERS:
            raise invalid("An annotation's title is too long")
        if not note["path"] or not 0 < len(note["message"].encode()) <= _OUTPUT_BYTES:
            raise invalid("An annotation needs a path, and a message of at most 64 KB")
        if not 1 <= note["start_line"] <= note["end_line"]:
            raise invalid("An annotation's lines are out of order")


def check_review(pull, fields):
    """One bad comment gets the whole review refused, by an answer that does not say which."""
    if not {"commit_id", "event"} <= fields.keys():
        raise invalid("Without commit_id a review lands on any head, and without event it stays pending")
    storage, sha, comments = pull.repository.storage, fields["commit_id"], fields.get("comments", [])
    if sha != pull.head and sha not in storage.git("rev-list", pull.head).split():
        raise RefusedError(422, "Unprocessable Entity", errors=["The commitOID is not part of the pull request"])
    if fields.get("body") or not comments:
        check_body(fields.get("body", ""))
    hunks = storage.hunks(f"refs/heads/{pull.base}...{sha}") if comments else {}
    for comment in comments:
        check_body(comment["body"])
        if not any(_lies_in(hunk, comment) for hunk in hunks.get(comment["path"], ())):
            raise RefusedError(422, "Unprocessable Entity", errors=["Line could not be resolved"], violation=True)


def _lies_in(hunk, comment):
    def position(line, side):
        numbers = [line.source_line_no if side == "LEFT" else line.target_line_no for line in hunk]
        return numbers.index(line) if line and line in numbers else None

    side = comment.get("side", "RIGHT")
    end = position(comment.get("line"), side)
    if end is None or "start_line" not in comment:
        return end is not None
    start = position(comment["start_line"], comment.get("start_side", side))
    return start is not None and start < end
