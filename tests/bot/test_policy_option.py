import pytest

from tests.support.cli import POLICY


def test_a_given_policy_replaces_the_default_branchs_and_the_report_says_so(repo, review, verdictbot, tmp_path):
    repo.commit({POLICY: "{setup: [], verify: ['false']}", "a.txt": "1\n"})
    repo.write({"a.txt": "2\n"})
    result = review(policy="setup: []\nverify:\n- {run: 'test $SHADE = red', env: {SHADE: red}}\n")
    assert (result.exit, result.json["policy_file"]) == (0, str(tmp_path / "policy"))
    assert [run["source"] for run in result.json["verification"]] == [f"{tmp_path / 'policy'}:3"]
    text = verdictbot("review", "--repo", repo.path, "--policy", tmp_path / "policy").out
    assert "given with --policy" in " ".join(text.split())


def test_a_mistake_in_a_given_policy_names_that_file(repo, review, tmp_path):
    repo.commit({"a.txt": "1\n"})
    result = review(policy="verfy: []")
    assert result.exit == 2
    assert f"{tmp_path / 'policy'}, line 1: unknown key 'verfy'" in result.err


def test_explain_says_when_it_ignores_an_uncommitted_policy(repo, review):
    repo.commit({"a.txt": "1\n"})
    repo.write({POLICY: "verify: [make check]"})
    ignoring = review(command="explain").json
    assert (ignoring["verify"], len([note for note in ignoring["notes"] if "--policy" in note])) == ([], 1)
    using = review("--policy", repo.path / POLICY, command="explain").json
    assert ([entry["command"] for entry in using["verify"]], using["notes"]) == (["make check"], [])


@pytest.mark.parametrize(
    ("on_disk", "head", "notes"),
    [
        ("verify: [make]\n", (), 1),
        ("verify: [make]\n", ("--head", "HEAD"), 1),
        ("verify: []\r\n", ("--head", "HEAD"), 0),
    ],
)
def test_explain_names_a_policy_on_disk_that_differs(repo, verdictbot, on_disk, notes, head):
    repo.commit({POLICY: "verify: []\n"})
    repo.write({POLICY: on_disk})
    assert (
        sum(
            "is ignored" in note
            for note in verdictbot("explain", "--repo", repo.path, "--format", "json", *head).json["notes"]
        )
        == notes
    )
