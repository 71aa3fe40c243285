"""What is true of every kind of sandbox."""

import pytest

from config.policy import Service
from jobs.sandbox.base import MAX_EXCHANGE_BYTES, SandboxRun
from jobs.sandbox.process import TAIL_BYTES
from jobs.sandbox.unconfined import Unconfined


def test_a_run_gives_its_exit_code_and_both_streams_in_order(any_session):
    outcome = any_session.run(SandboxRun("cat README.md; echo two >/dev/stderr; printf '\\377\\n'; cat; exit 3", 20))
    assert (outcome.exit, outcome.output, outcome.stopped) == (3, "Hello\ntwo\n\ufffd\n", None)


def test_a_failure_in_a_pipe_or_by_a_signal_is_the_commands_own(any_session):
    assert any_session.run(SandboxRun("false | cat", 20)).exit == 1
    assert any_session.run(SandboxRun("kill -KILL $$", 20)).exit == 137


def test_variables_arrive_as_text(any_session):
    value = "it's $(not) `run`\n"
    outcome = any_session.run(SandboxRun('printf %s "$CI $ODD"; ls', 20, cwd="api", env={"ODD": value}))
    assert outcome.output == f"true {value}main.py\n"


def test_the_tree_and_home_last_from_run_to_run_and_git_works(any_session, repo):
    first = any_session.run(SandboxRun("touch new ~/kept; pwd", 20))
    second = any_session.run(SandboxRun("pwd; git status --short; ls ~", 20))
    assert second.output == f"{first.output}?? new\nkept\n"
    assert not (repo.path / "new").exists()


def test_a_missing_folder_is_not_an_exit_code(any_session):
    outcome = any_session.run(SandboxRun("true", 20, cwd="web"))
    assert (outcome.exit, outcome.stopped) == (None, "the folder web does not exist")


def test_a_run_past_its_time_is_stopped_and_keeps_its_output(any_session, backend):
    limit = "8 seconds" if backend == "container" else "1 second"  # the container's start counts too
    outcome = any_session.run(SandboxRun("echo begun; sleep 600", int(limit[0])))
    assert (outcome.exit, outcome.output, outcome.stopped) == (None, "begun\n", f"ran past its limit of {limit}")


def test_only_the_tail_of_long_output_is_kept(any_session):
    outcome = any_session.run(SandboxRun("seq 400000", 20))
    assert (outcome.exit, len(outcome.output)) == (0, TAIL_BYTES)
    assert outcome.output.endswith("\n400000\n")


def test_files_go_in_and_out_through_the_exchange_once(any_session):
    any_session.put("in", b"old")
    any_session.put("in", b"abc")
    assert any_session.run(SandboxRun('cd "$VERDICTBOT_EXCHANGE" && tr a-z A-Z <in >out && echo >>in', 20)).exit == 0
    assert [any_session.take("out"), any_session.take("out")] == [b"ABC", None]
    with pytest.raises(ValueError, match="plain file name"):
        any_session.take("../tree/README.md")


def test_the_exchange_follows_no_link_and_takes_only_small_plain_files(any_session, tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    made = (
        f"ln -s {outside} link; ln -s {outside} trap; mkfifo fifo; mkdir dir; truncate -s {MAX_EXCHANGE_BYTES + 1} big"
    )
    assert any_session.run(SandboxRun(f'set -e; cd "$VERDICTBOT_EXCHANGE"; {made}', 20)).exit == 0
    assert [any_session.take(name) for name in ("link", "fifo", "dir", "big")] == [None] * 4
    any_session.put("trap", b"overwritten")
    assert outside.read_text() == "mine"


def test_a_command_waits_for_its_services_and_their_output_stays_out_of_its_own(any_session):
    server = "import socket; s = socket.create_server('s', family=1); print('up'); s.accept()[0].send(b'row')"
    client = "import socket; s = socket.socket(1); s.connect('s'); print(s.recv(9).decode())"
    services = (Service(run=f'python3 -c "{server}" >log', ready="grep up log"), Service(run="echo noise; sleep 600"))
    outcome = any_session.run(SandboxRun(f'python3 -c "{client}"', 20, services=services))
    assert (outcome.exit, outcome.output) == (0, "row\n")


def test_a_service_that_fails_stops_the_run_at_once_and_shows_why(any_session):
    outcome = any_session.run(
        SandboxRun("echo ran", 600, services=(Service(run="echo no disk; false", ready="false"),))
    )
    assert (outcome.exit, outcome.output) == (None, "no disk\n")
    assert outcome.stopped == "the service `echo no disk; false` never became ready"


def test_a_service_whose_probe_hangs_is_given_up_on(sandboxed):
    with sandboxed(sandbox_service_seconds=1) as session:
        outcome = session.run(SandboxRun("echo ran", 600, services=(Service(run="sleep 600", ready="sleep 600"),)))
    assert (outcome.exit, outcome.stopped) == (None, "the service `sleep 600` never became ready")


def test_unconfined_commands_get_the_users_variables_but_not_our_secrets(snapshot, monkeypatch):
    for name in ("VERDICTBOT_WEBHOOK_SECRET", "ANTHROPIC_API_KEY", "GH_TOKEN", "GITHUB_TOKEN", "EDITOR"):
        monkeypatch.setenv(name, "canary")
    with Unconfined().session(snapshot) as session:
        assert session.run(SandboxRun("env | grep canary", 20)).output == "EDITOR=canary\n"
