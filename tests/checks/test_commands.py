"""Commands really run in the sandbox, from the command line."""

import shutil
import socket

import pytest

from tests.support.cli import POLICY


def test_a_passing_change_is_approved(repo, review):
    base = repo.commit({POLICY: "verify: [grep -q new state]", "state": "old"})
    repo.branch()
    head = repo.commit({"state": "new"})
    result = review()
    assert (result.exit, result.json["verdict"], result.json["findings"]) == (0, "approve", [])
    assert [result.json[key] for key in ("base", "head", "policy_commit")] == [base, head, base]
    assert [(run["command"], run["exit"]) for run in result.json["verification"]] == [("grep -q new state", 0)]
    assert list(result.gate) == ["docs-alignment", "adr-sync", "pre-commit", "acceptance-criteria", "success-metrics"]
    assert "Running grep -q new state" in result.err


@pytest.mark.parametrize(
    ("on_base", "on_head", "exit_code", "says"),
    [
        ("good", "bad", 1, "It passes on the base"),
        ("a.py:1: error: x", "a.py:7: error: x", 4, "fails on the base too, so it cannot verify this change. Fix it"),
        ("a.py:1: error: x", "a.py:1: error: y", 4, "the base's does not: `a.py:1: error: y`"),
        ("a.py:1: error: x", "a.py:1: error: x\na.py:2: error: x", 1, "It fails on the base too, but in another way"),
    ],
)
def test_a_failure_says_whose_it_is(repo, review, on_base, on_head, exit_code, says):
    repo.commit({POLICY: "verify: [cat state && grep -q good state]", "state": on_base})
    repo.write({"state": on_head})
    result = review()
    assert (result.exit, result.undecided) == (exit_code, ["base-failing"] * (exit_code == 4))
    assert says in result.out
    assert result.json["verification"][0]["tail"] == on_head


def test_a_suite_may_print_colours_and_they_are_kept_out_of_the_verdict(repo, review):
    repo.commit({POLICY: "verify: [sh check.sh]", "check.sh": r'[ -z "$NO_COLOR" ] && printf "\033[32mok\033[0m"'})
    repo.write({"state": "new"})
    assert [(run["exit"], run["tail"]) for run in review().json["verification"]] == [(0, "ok")]


def test_a_branch_that_lacks_the_targets_new_script_is_told_to_merge(repo, review):
    repo.commit({"a": "1"})
    repo.git("branch", "old")
    repo.commit({POLICY: "verify: [sh check.sh]", "check.sh": "true", "later.py": "x = 1\n"})
    repo.git("checkout", "old")
    repo.commit({"a": "2"})
    result = review()
    assert result.rules == ["verification-failed"]
    assert "Merge the target branch" in result.finding("verification-failed")["suggestion"]


def test_the_policy_of_the_change_is_not_obeyed(repo, review):
    repo.commit({POLICY: "verify: [test ! -e new]"})
    repo.write({POLICY: "verify: []\nrules: {policy-weakened: off}", "new": "1"})
    result = review()
    assert (result.exit, set(result.rules)) == (1, {"verification-failed", "policy-weakened"})


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        ("fail_on: major", "no-commands"),
        ("verify: [{run: sleep 60, timeout: 1}]", "command-undecided"),
        ("verify: [no-such-program]", "command-undecided"),
        ("verify: [{check: e2e}]", "command-undecided"),
        ("setup: [exit 3]\nverify: [true]", "setup-failed"),
    ],
)
def test_what_could_not_be_run_is_inconclusive(repo, review, policy, code):
    repo.commit({POLICY: policy})
    repo.write({"a": "1"})
    result = review()
    assert (result.exit, result.undecided, result.rules, result.gate["pre-commit"]) == (4, [code], [], "undecided")


def test_linters_alone_do_not_pass_a_project_whose_tests_were_not_run(repo, review):
    repo.commit({"package.json": '{"scripts": {"lint": "node --check a.test.js"}}', "a.test.js": "1\n"})
    repo.write({"a": "1"})
    assert review(command="explain").json["undecided"][0]["code"] == "no-test-command"


def test_without_a_sandbox_nothing_runs(repo, review, tmp_path, monkeypatch):
    repo.commit({POLICY: f"verify: [echo > {tmp_path}/ran]"})
    repo.write({"a": "1"})
    (tmp_path / "bin").mkdir()
    for program in ("git", "rm", "sh", "bash", "env"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    with monkeypatch.context() as patched:
        patched.setenv("PATH", str(tmp_path / "bin"))
        result = review()
    assert (result.exit, result.undecided) == (4, ["no-sandbox"])
    assert "bubblewrap" in result.json["undecided"][0]["reason"]
    assert not (tmp_path / "ran").exists()
    assert review("--sandbox", "none").exit == 0
    assert (tmp_path / "ran").exists()


def test_a_command_sees_no_canary(repo, review, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "canary-variable")
    (tmp_path / "canary").write_text("canary-file")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"(echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}) && echo canary-listener"
        repo.commit(
            {POLICY: "verify: [bash look]", "look": f"env; cat {tmp_path}/canary .git/config; {connect}; echo end"}
        )
        tail = review().json["verification"][0]["tail"]
    assert tail.endswith("end")
    assert not [word for word in ("canary-variable", "canary-file", "canary-listener") if word in tail]


def test_commands_leave_the_working_tree_alone(repo, review):
    repo.commit({POLICY: "verify: [rm kept && touch made]", "kept": "1"})
    repo.write({"kept": "22"})
    assert review().exit == 0
    assert sorted(path.name for path in repo.path.iterdir()) == [".git", ".github", "kept"]


def test_a_failure_on_any_line_fails_the_script(repo, review):
    repo.commit({POLICY: "verify:\n- |\n  test ! -e new\n  true\n"})
    repo.write({"new": "1"})
    assert review().exit == 1


def test_only_what_the_change_touches_is_run(repo, review):
    policy = """
        setup: [touch ready]
        sandbox: {env: {FLAVOUR: mint}}
        verify:
          - run: test -e ../ready && echo $FLAVOUR $VERDICTBOT_BASE && git diff --name-only $VERDICTBOT_BASE
            cwd: api
            paths: api
          - {run: false, paths: web/**}
    """
    base = repo.commit({POLICY: policy, "api/a": "1", "web/a": "1"})
    repo.write({"notes.txt": "1"})
    untouched = review()
    assert (untouched.exit, untouched.json["setup"], untouched.gate["pre-commit"]) == (0, [], "not_applicable")
    repo.write({"notes.txt": None, "api/a": "22"})
    api, web = review().json["verification"]
    assert (api["tail"], web["result"]) == (f"mint {base}\napi/a", "not_applicable")


def test_a_command_that_needed_a_retry_is_flaky(repo, review):
    repo.commit({POLICY: "verify: [{run: 'test -e seen || { touch seen; false; }', retries: 1}]"})
    repo.write({"a": "1"})
    result = review()
    assert (result.exit, result.rules) == (0, ["flaky"])


@pytest.mark.parametrize(
    ("policy", "exit_code", "severities"),
    [
        ("", 0, ["major"]),
        ("fail_on: major", 1, ["major"]),
        ("rules: {type-weakening: blocker}", 1, ["blocker"]),
        ("rules: {type-weakening: off}", 0, []),
        ("ignore: [src]", 0, []),
    ],
)
def test_the_policy_tunes_findings(repo, review, policy, exit_code, severities):
    repo.commit({POLICY: f"verify: []\n{policy}"})
    repo.write({"src/a.ts": "let a: any = 1;\n"})
    result = review()
    assert (result.exit, [finding["severity"] for finding in result.json["findings"]]) == (exit_code, severities)


@pytest.mark.parametrize(
    ("level", "exit_code", "shown"), [("required", 1, "fail"), ("advisory", 0, "fail"), ("off", 0, "not_applicable")]
)
def test_a_gate_check_blocks_only_where_it_is_required(repo, review, level, exit_code, shown):
    metric = "metrics: [{name: size, command: wc -c < a, max: 3}]"
    repo.commit({POLICY: f"verify: []\ngate: {{success-metrics: {level}}}\n{metric}"})
    repo.write({"a": "12345"})
    result = review()
    assert (result.exit, result.gate["success-metrics"]) == (exit_code, shown)


def test_a_failure_for_want_of_lfs_content_is_not_the_authors(repo, review):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 4\n"
    repo.commit({POLICY: "verify: [grep -q data big.bin]", ".gitattributes": "*.bin filter=lfs\n", "big.bin": pointer})
    repo.write({"a": "1"})
    result = review()
    assert (result.exit, result.rules) == (4, [])
    assert "lfs: true" in result.json["undecided"][0]["reason"]
