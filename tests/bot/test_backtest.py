import pytest

from tests.support.cli import POLICY

CHECKS_THE_LIMIT = "{setup: [], verify: ['test $(cat limit) -lt 10']}"


@pytest.fixture
def backtest(verdictbot, repo):
    return lambda *arguments: verdictbot("backtest", "--repo", repo.path, *arguments)


def test_each_merged_change_is_judged_by_todays_policy(repo, backtest):
    repo.commit({"limit": "1"})
    too_high = repo.commit({"limit": "11"}, "Raise the limit")
    repo.branch()
    repo.commit({"limit": "12"}, "Try something")
    repo.commit({"limit": "5", POLICY: CHECKS_THE_LIMIT}, "Try again")
    repo.git("checkout", "--quiet", "main")
    repo.git("merge", "--no-ff", "feature", "-m", "Merge pull request #7 from a/feature\n\nLower the limit")
    repo.write({"limit": "99"})  # not merged, so no part of it

    result = backtest("--last", 5, "--format", "json")

    merged, raised = result.json["changes"]
    assert (result.exit, merged["title"], merged["verdict"]) == (0, "Lower the limit (#7)", "approve")
    assert (raised["commit"], raised["verdict"]) == (too_high, "changes_requested")
    assert [finding["rule"] for finding in raised["findings"]] == ["verification-failed"]
    assert raised["seconds"] > 0
    assert f"[2/2] {too_high[:7]} Running test" in result.err


def test_the_summary_counts_the_verdicts_under_a_given_policy(repo, backtest, tmp_path):
    repo.commit({"limit": "1"})
    repo.commit({"limit": "2"})
    repo.commit({"limit": "3"})
    last = repo.commit({"limit": "11"}, "Raise \x1b]0;the limit")
    (tmp_path / "trial.yml").write_text(CHECKS_THE_LIMIT)

    result = backtest("--last", 2, "--policy", tmp_path / "trial.yml")

    text = " ".join(result.out.split())
    assert "Of 2 changes, 1 would have passed, 1 been blocked, and 0 been inconclusive" in text
    assert f"verdictbot review --base {last[:7]}~ --head {last[:7]}" in text
    assert "given with --policy" in text
    assert "\x1b" not in result.out + result.err


def test_a_branch_with_no_history_is_a_wrong_call(repo, backtest):
    repo.commit({"limit": "1"})
    result = backtest()
    assert (result.exit, "no change to review" in result.err) == (2, True)
