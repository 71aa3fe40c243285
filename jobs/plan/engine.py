"""Runs a plan review until it ends or has a question, with a checkpoint after every round and pass.

    outcome = review_plan(request, model, store, progress)
    if outcome.review.question:  # any time later, in any process:
        outcome = review_plan(request, model, store, progress, Reply("answer", text, login, now))

Two calls for the same plan must not run at once.
"""

from dataclasses import dataclass

from config.prompts.loader import prompt
from config.settings.model import ModelSettings
from config.settings.plan import PlanSettings
from config.text import shorten
from jobs.contracts.findings import Decision
from jobs.contracts.plan import MAX_PASSES, MAX_ROUNDS, PlanReview
from jobs.contracts.progress import Progress, silent
from jobs.discovery.instructions import read_instructions
from jobs.ecosystems.files import ProjectFiles
from jobs.model.cache import digest
from jobs.model.connect import NO_MODEL
from jobs.model.model import Model
from jobs.plan.briefing import Briefing
from jobs.plan.checklist.evaluators import Panel
from jobs.plan.checklist.loop import Loop, after_reply
from jobs.plan.checklist.passes import new_loop, run_pass, with_answer
from jobs.plan.checklist.triage import available_checklists, fitting
from jobs.plan.checkpoint import Checkpoint, Store, load, save
from jobs.plan.commands import paths_named
from jobs.plan.design.critic import Critic
from jobs.plan.design.loop import Round, outcome_of
from jobs.plan.design.rounds import run_round
from jobs.plan.document import Plan, PlanError, PlanFile
from jobs.plan.draft import Draft
from jobs.plan.organisation import check_organisation
from jobs.plan.references import missing_references
from jobs.plan.request import PlanRequest, Reply
from jobs.plan.summary import as_applied, open_question, summarise

_LONGEST_REPLY = 4_000
_PROMPTS = ("common", "critic", "verifier", "reviser", "evaluator", "consolidation", "organisation")
_CODEX_IS_OFF = "The policy asks for Codex as the critic, and the operator has not enabled it. Claude was the critic."


@dataclass(frozen=True)
class Outcome:
    review: PlanReview
    revised: tuple[PlanFile, ...]  # the files that the revision changes; `data` is what to save


def review_plan(
    request: PlanRequest, model: Model | None, store: Store, progress: Progress = silent, reply: Reply | None = None
) -> Outcome:
    """Starts, resumes or recalls the review. Raises PolicyError for a bad checklist, PlanError for a needless reply."""
    plan, steps = request.plan, _Steps(request, model, progress)
    run = _resumed(plan, load(store, plan.key), steps.first())
    if reply:
        run = _replied(run, reply)
        save(store, plan.key, run)
    while not run.is_finished and not run.asking:
        run = steps.next(run)
        save(store, plan.key, run)
    outcome = _outcome(plan, run)
    _bequeath(plan, run, outcome.review, store)
    return Outcome(outcome.review.model_copy(update={"usage": model.usage()}), outcome.revised) if model else outcome


def known_outcome(plan: Plan, store: Store) -> Outcome | None:
    """What the latest review of this very content came to, if it ended or waits. Asks nobody."""
    run = load(store, plan.key)
    return _outcome(plan, run) if run and (run.is_finished or run.asking) else None


def _outcome(plan: Plan, run: Checkpoint) -> Outcome:
    return Outcome(summarise(plan, run), tuple(each for each in run.draft.saved_as(plan) if each not in plan.files))


def _resumed(plan: Plan, kept: Checkpoint | None, fresh: Checkpoint) -> Checkpoint:
    if kept is None:
        return fresh
    # A focus is said once: what was asked with it, or revised under it, is not thrown away for lack of it.
    is_same_focus = kept.focus == fresh.focus or (fresh.focus is None and bool(kept.asking or kept.inherited))
    if kept.terms != fresh.terms or not is_same_focus:
        return fresh
    if kept.inherited or not kept.is_finished:
        return kept
    is_whole = kept.words == fresh.words and not summarise(plan, kept).undecided
    return kept if is_whole else fresh.changed(told=kept.told)


def _replied(run: Checkpoint, reply: Reply) -> Checkpoint:
    loop, question = run.asking, open_question(run)
    if loop is None or question is None:
        raise PlanError("The review of this plan has no open question.")
    if reply.kind != "pass" and not reply.text.strip():
        raise PlanError(f"An {reply.kind} needs some words.")
    if len(reply.text) > _LONGEST_REPLY:
        raise PlanError(f"The {reply.kind} has {len(reply.text):,} characters, and the limit is {_LONGEST_REPLY:,}.")
    if reply.kind == "answer" and question.kind == "gate":
        run = run.changed(draft=with_answer(loop, run.draft, shorten(reply.text, _LONGEST_REPLY)))
    elif reply.kind == "answer":
        run = run.changed(told=(*run.told, f"{question.text}\nAnswer: {reply.text}"))
    override = Decision(by=reply.by, reason=reply.text, at=reply.at) if reply.kind == "override" else None
    return run.with_loop(after_reply(loop, is_answer=reply.kind == "answer", override=override))


def _bequeath(plan: Plan, run: Checkpoint, review: PlanReview, store: Store) -> None:
    """A review that the revised text has had in its own right stands."""
    if not run.is_finished or (inherited := as_applied(review)) is None:
        return
    try:
        revised = Plan(plan.path, run.draft.saved_as(plan), plan.in_repository)
    except PlanError:  # It has grown past the limit, and will be told so.
        return
    if load(store, revised.key) is None:
        heir = Checkpoint(
            terms=run.terms, words=run.words, focus=run.focus, draft=Draft.of(revised), inherited=inherited
        )
        save(store, revised.key, heir)


class _Steps:
    def __init__(self, request: PlanRequest, model: Model | None, progress: Progress) -> None:
        self._request, self._model, self._progress = request, model, progress
        self._submitted = Draft.of(request.plan)
        self._files = ProjectFiles(request.head, ())
        standards = read_instructions(request.trusted, [*self._submitted.paths, *paths_named(self._submitted)])
        self._briefing = Briefing(request, (*standards, *request.personal_standards))
        self._available = available_checklists(request.trusted, request.policy.plan.checklists)
        self._checklists = {each.name: each for each in fitting(self._available, self._submitted, request.head)}
        self._codex = PlanSettings.load() if request.policy.plan.critic == "codex" else None

    def first(self) -> Checkpoint:
        request, models = self._request, ModelSettings.load()
        is_codex = bool(self._codex and self._codex.codex_path)
        terms = digest(
            [each.text for each in read_instructions(request.trusted, self._submitted.paths)],
            [each.model_dump(mode="json") for each in self._available.checklists],
            sorted(self._available.required),
            prompt(*(f"plan/{name}" for name in _PROMPTS)),
            [bool(self._model), models.model, models.verifier_model, is_codex],
        )
        return Checkpoint(
            terms=terms,
            words=digest([each.text for each in request.user_words], request.written_by_user),
            critic="codex" if is_codex else "anthropic",
            focus=request.focus,
            draft=self._submitted,
            loops=tuple(map(new_loop, self._checklists.values())),
            references=missing_references(self._submitted, self._files),
            notes=(_CODEX_IS_OFF,) if self._codex and not is_codex else (),
        )

    def next(self, run: Checkpoint) -> Checkpoint:
        if outcome_of(run.rounds) is None:
            return self._round(run)
        if loop := next((each for each in run.loops if each.state == "running"), None):
            return self._pass(run, loop)
        self._progress("Checking the plan's organisation")
        organisation, draft = check_organisation(self._briefing, self._model, run.draft)
        return run.changed(organisation=organisation, draft=draft)

    def _round(self, run: Checkpoint) -> Checkpoint:
        if self._model is None:
            return run.changed(rounds=(Round(fault=NO_MODEL),))

        def tell(step: str) -> None:
            self._progress(f"Design review, round {len(run.rounds) + 1}/{MAX_ROUNDS}: {step}")

        done, draft = run_round(self._briefing, self._model, self._critic(self._model), run.draft, run.rounds, tell)
        return run.changed(rounds=(*run.rounds, done), draft=draft)

    def _critic(self, model: Model) -> Critic:
        if self._codex is None or self._codex.codex_path is None:
            return model.ask
        from jobs.plan.design.codex import Codex  # The sandbox is slow to import, and seldom needed here.

        return Codex(self._codex).ask

    def _pass(self, run: Checkpoint, loop: Loop) -> Checkpoint:
        number = len(loop.passes) + 1
        which = f"pass {number}/{MAX_PASSES}" if number <= MAX_PASSES else "last pass"
        self._progress(f"Checklist {loop.name}, {which}: evaluating")
        checklist = next(each for each in self._available.checklists if each.name == loop.name)
        panel = Panel(checklist, self._briefing, self._model, self._files)
        loop, draft = run_pass(panel, loop, self._submitted, run.draft, run.told)
        still_open = loop.having(loop.latest, "NEEDS_UPDATE", 1, 2, 3)
        self._progress(f"Checklist {loop.name}, {which}: {', '.join(still_open) or 'nothing'} to update")
        return run.with_loop(loop).changed(draft=draft)
