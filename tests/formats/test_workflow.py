import pytest

from jobs.formats.workflow import WorkflowStep, read_steps


def test_a_github_workflow_gives_its_scripts_and_actions():
    text = """
    on: [pull_request]
    jobs:
      test:
        steps:
          - uses: actions/checkout@v4
          - run: check ${{ matrix.version }}
          - {run: lint, continue-on-error: true}
    """
    assert read_steps(text)[1:] == [
        WorkflowStep("", "actions/checkout", can_fail=True, on_pull_requests=True),
        WorkflowStep("check value", "", can_fail=True, on_pull_requests=True),
        WorkflowStep("lint", "", can_fail=False, on_pull_requests=True),
    ]


@pytest.mark.parametrize(("key", "can_fail"), [("", True), ("allow_failure: true", False), ("when: manual", False)])
def test_a_gitlab_job_is_one_step(key, can_fail):
    [step] = read_steps(f"test:\n  script: [build, check]\n  {key}\n")
    assert (step.script, step.can_fail) == ("build\ncheck", can_fail)


@pytest.mark.parametrize("text", ["", "jobs: [", "- a list"])
def test_a_broken_file_has_no_steps(text):
    assert read_steps(text) == []
