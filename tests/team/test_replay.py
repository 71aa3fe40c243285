from jobs.sandbox.base import Run
from jobs.sandbox.unconfined import Unconfined
from jobs.team.replay import Replaying


def test_only_what_passed_is_remembered_and_a_new_command_finds_what_the_skipped_ones_built(repo, tmp_path):
    snapshot, sandbox, calls = repo.snapshot({"a": "a"}), Replaying(Unconfined), tmp_path / "calls"
    build, fail = f"printf b >> {calls}; touch built", f"printf f >> {calls}; false"

    def exits(*scripts):
        calls.write_text("")
        with sandbox.session(snapshot) as session:
            return [session.run(Run(script, timeout=60)).exit for script in scripts], calls.read_text()

    assert exits(build, fail) == ([0, 1], "bf")
    assert exits(build) == ([0], "")
    assert exits(build, "test -e built", fail) == ([0, 0, 1], "bf")
