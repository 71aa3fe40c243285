"""`/review apply`: commit a plan's revision and a team's update on top of the reviewed head, or offer the patch."""

from base64 import b64decode, b64encode

import structlog

from jobs.github.api.errors import GitHubError, RateLimitedError, UnavailableError
from jobs.github.api.models import Pull
from jobs.github.conversation import Answer
from jobs.github.views import MOST_BYTES
from jobs.queue.acts import RefusedError
from jobs.queue.context import Work
from jobs.queue.handlers import planning
from jobs.queue.handlers.cases import MOST_FAULTS, Keeper
from jobs.queue.notes import Commented
from jobs.queue.records import Application, Offer
from jobs.report.escape import code, fence, prose

log = structlog.get_logger()


def prepare(keeper: Keeper, comment: Commented) -> None:
    """Only notes what to commit. `finish` does it once that is saved, so that a kill neither loses nor doubles it."""
    if keeper.case.application:
        raise RefusedError("An earlier `/review apply` is under way.")
    offers: list[Offer] = []
    for offer in _offers(keeper):
        if not any(offer.files.keys() & each.files.keys() for each in offers):
            offers.append(offer)
    if not offers:
        raise RefusedError("This commit has nothing to apply: no finished plan revision, and no update of team state.")
    asked = {"comment": comment.id, "thread": comment.thread, "by": comment.by.login}
    keeper.change(application=Application.model_validate({**asked, "head": keeper.case.head, "offers": offers}))


def finish(keeper: Keeper, pull: Pull) -> None:
    if (application := keeper.case.application) is None:
        return
    obstacle = _commit(keeper.work, pull, application)
    log.info("apply ended", head=application.head, obstacle=obstacle)
    text = _refusal(obstacle, application) if obstacle else _receipt(application)
    keeper.answer(Answer(to=application.comment, thread=application.thread, text=text))
    keeper.change(application=None)
    keeper.save()


def _offers(keeper: Keeper) -> list[Offer]:
    """Of two revisions of one file, that of the review which failed comes first."""
    revised = [each for each in planning.scores(keeper) if each.patch and each.review and not each.review.question]
    offers = [
        Offer(title="Revise the plan", files=each.revised, patch=each.patch)
        for each in sorted(revised, key=lambda each: each.result != "fail")
    ]
    if keeper.result and (team := keeper.result.team).update:
        files = {path: b64encode(text.encode()).decode() for path, text in team.update.items()}
        offers.append(Offer(title="Record the team's review", files=files, patch=team.patch))
    return offers


def _commit(work: Work, pull: Pull, application: Application) -> str | None:
    """Gives the reason why not. GitHub commits only if the branch is still at the reviewed head."""
    if obstacle := _obstacle(work, pull, application):
        return obstacle
    files = application.files
    if pull.head_sha != application.head:  # perhaps by our own commit, whose answer never came
        is_done = all(work.client.file(path, pull.head_sha) == b64decode(data) for path, data in files.items())
        return None if is_done else f"the branch has moved on from {application.head[:7]}."
    title = "; ".join(dict.fromkeys(each.title for each in application.offers if each.files))
    try:
        work.client.commit(pull.head_ref, application.head, files, title, f"Asked for by {application.by}.")
    except RateLimitedError:
        raise
    except GitHubError as error:
        if isinstance(error, UnavailableError) and work.claim.faults < MOST_FAULTS:
            raise
        return prose(str(error)[:500])
    return None


def _obstacle(work: Work, pull: Pull, application: Application) -> str | None:
    if not application.files:
        return "the plan is not a file in the repository."
    if pull.is_fork:
        return "the branch is in a fork, and verdictbot never writes to one."
    if pull.head_ref == pull.default_branch:
        return "the branch is the default branch, and verdictbot never writes to that."
    if not pull.is_open:
        return "this pull request is closed."
    if work.client.granted().get("contents") != "write":
        return "the App was not given `contents: write`."
    return None


def _receipt(application: Application) -> str:
    paths = ", ".join(map(code, list(application.files)[:50]))
    return f"Committed on top of {application.head[:7]}: {paths}."


def _refusal(obstacle: str, application: Application) -> str:
    patch = fence("".join(each.patch for each in application.offers).removesuffix("\n"), "diff")
    if len(patch.encode()) > MOST_BYTES:
        patch = "It is too long for a comment. In a clone, `verdictbot plan --write` or `verdictbot team` writes it."
    return f"Nothing was committed: {obstacle}\n\nThe patch for {application.head[:7]}, for `git apply`:\n\n{patch}"
