import pytest

from config.policy import SandboxPolicy, Step
from config.settings.sandbox import SandboxSettings
from jobs.contracts.requirements import Command
from jobs.sandbox.base import SandboxError, SandboxRun
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig
from jobs.sandbox.containers import is_allowed
from jobs.sandbox.unconfined import Unconfined

only_containers = pytest.mark.parametrize("backend", [pytest.param("container", marks=pytest.mark.containers)])


def run_in(image, sandbox, snapshot, script="true"):
    with SandboxCheckout(
        SandboxConfig(lambda: sandbox, SandboxPolicy(image=image), (), snapshot.commit), snapshot
    ) as checkout:
        return checkout.run(Command(Step(run=script), "policy")), checkout.setup_error


def test_a_rule_allows_one_image_or_all_tags_of_one_name():
    rules = ["node:22", "images.example:5000/ci:*"]
    assert all(is_allowed(f"images.example:5000/ci{end}", rules) for end in ("", ":1", "@sha256:00", ":1@sha256:00"))
    assert is_allowed("node:22", rules)
    others = ("node", "node:22@sha256:00", "images.example:5000/ci/other", "images.example:5000/ci:1/x", "--privileged")
    assert not any(is_allowed(image, rules) for image in others)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (None, "`--sandbox none` cannot use"),
        ({}, "VERDICTBOT_SANDBOX_ALLOW_IMAGES does not list"),
        ({"sandbox_allow_images": "node:*", "sandbox_engine": "/absent/podman"}, "needs podman or Docker"),
        ({"sandbox_allow_images": "node:*", "sandbox_engine": "false"}, "pull node:22"),
    ],
)
def test_an_image_that_cannot_be_used_runs_nothing_and_says_why(snapshot, settings, cause):
    run, setup_error = run_in(
        "node:22", Unconfined() if settings is None else Bubblewrap(SandboxSettings(**settings)), snapshot
    )
    assert (run.result, setup_error.code) == ("undecided", "no-sandbox")
    assert cause in setup_error.reason


@only_containers
def test_a_policys_allowed_image_is_where_its_commands_run(snapshot, backend_settings):
    image, engine = backend_settings["sandbox_image"], backend_settings["sandbox_engine"]
    sandbox = Bubblewrap(SandboxSettings(sandbox_allow_images=image, sandbox_engine=engine))
    run, _ = run_in(image, sandbox, snapshot, "[ -e /run/.containerenv -o -e /.dockerenv ] && whoami")
    assert (run.result, run.tail) == ("pass", "sandbox")


@only_containers
def test_a_container_that_cannot_start_is_an_error_and_not_an_exit_code(sandboxed):
    with sandboxed(sandbox_bridge_image="localhost/absent") as session:
        with pytest.raises(SandboxError, match="does not offer the image `localhost/absent`"):
            session.run(SandboxRun("true", 60, network=True))
        session.folders.home.rmdir()
        session.folders.home.symlink_to("absent")
        with pytest.raises(SandboxError, match="could not finish the run"):
            session.run(SandboxRun("true", 60))
