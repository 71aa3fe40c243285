"""The pure half of publishing: views, rounds, placing and URLs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.errors import UsageError
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.verdict import ReviewVerdict
from jobs.github.dry_run import parse_url
from jobs.github.placing import change_under, place, takes_comment
from jobs.github.rounds import Rounds
from jobs.github.views import MOST_ANNOTATIONS, WORST_FIRST, View, linker, verdict_view, worst_of
from jobs.report.markdown import finding_comment

LINK = linker("https://example.invalid", "acme/shop", "a" * 40)
UNSURE = (Undecided(code="model-unavailable", reason="Overloaded."),)


def finding(name, line=1, path="a.py", **texts):
    return Finding.of("bug", texts.pop("issue", name), anchor=name, path=path, line=line, **texts)


def verdict(*findings, head="a" * 40, base="b" * 40, **fields):
    return ReviewVerdict(verdict="inconclusive", base=base, head=head, policy_commit=base, findings=findings, **fields)


@given(st.lists(st.sampled_from(WORST_FIRST), min_size=1))
def test_a_shared_check_is_green_only_if_all_are_and_red_if_any_is(states):
    views = [View(name="n", state=each, title="t", summary="s", subject=f"pull/{at}") for at, each in enumerate(states)]
    assert (worst_of(views).state == "success") == (set(states) == {"success"})
    assert (worst_of(views).state == "failure") == ("failure" in states)


def test_huge_and_hostile_findings_fit_githubs_limits():
    hostile = "\U0001f4a5 @maintainer ``` <!-- verdictbot:summary --> \x1b[2J\0" * 2000
    findings = [finding(str(each), issue=hostile, suggestion=hostile, evidence=hostile) for each in range(3)]
    whole = verdict(*findings, *(finding(f"small {each}") for each in range(MOST_ANNOTATIONS)))
    view = verdict_view("verdictbot", whole, LINK)
    tally = Rounds().after(verdict(head="c" * 40), {}).after(whole, {}).tally(whole)

    assert max(len(text.encode()) for text in (view.summary, view.text, tally, finding_comment(findings[0]))) < 65_000
    assert len(view.annotations) == MOST_ANNOTATIONS
    assert "3 findings past the first" in view.summary
    assert all(len(each.message) <= 2001 and "\x1b" not in each.message for each in view.annotations)
    assert "<!--" not in tally.replace("\\<", "")


@pytest.mark.parametrize(
    ("undecided", "blob", "told"),
    [
        ((), "1", "1 fixed"),
        (UNSURE, "2", "1 fixed"),
        (UNSURE, "1", "0 fixed, 0 still open, 0 new, 1 not checked again"),
    ],
)
def test_a_finding_that_an_incomplete_review_missed_is_not_called_fixed(undecided, blob, told):
    second = verdict(head="c" * 40, undecided=undecided)
    rounds = Rounds().after(verdict(finding("old")), {"a.py": "1"}).after(second, {"a.py": blob})

    assert told in rounds.tally(second)
    assert rounds.after(second, {"a.py": blob}) == rounds


def test_only_lines_in_or_beside_a_hunk_can_take_a_comment(repo):
    lines = [f"x{number} = 0\n" for number in range(1, 121)]
    base = repo.commit({"a.py": "".join(lines), "b.py": "y = 0\n"})
    head = repo.commit({"a.py": "".join([*lines[:4], "x5 = 1\n", *lines[5:119], "x120 = 1\n"])})
    findings = [finding(str(line), line) for line in (1, 2, 5, 8, 9, 108, 120, 121)] + [finding("b", path="b.py")]
    reviewed = verdict(*findings, base=base, head=head)
    change = change_under(reviewed, repo.repository)
    placing = place(reviewed, change)

    assert [each.line for each in findings if each.id in placing.in_diff] == [2, 5, 8, 120]
    assert (takes_comment(change, "a.py", 2, 8), takes_comment(change, "a.py", 5, 120)) == (True, False)


@pytest.mark.parametrize("end", ["", "/", "/files?w=1", "#issuecomment-1"])
def test_a_pull_requests_url_is_read_as_a_browser_shows_it(end):
    assert parse_url(f"https://Git.Example/acme/shop.js/pull/12{end}", "https://git.example") == ("acme/shop.js", 12)


@pytest.mark.parametrize(
    "url",
    [
        "https://elsewhere.example/acme/shop/pull/12",
        "https://git.example@elsewhere.example/acme/shop/pull/12",
        "https://git.example/acme/shop/issues/12",
        "https://git.example/acme/shop/pull/0",
        "https://[broken",
    ],
)
def test_any_other_url_is_refused(url):
    with pytest.raises(UsageError, match=r"git\.example"):
        parse_url(url, "https://git.example")
