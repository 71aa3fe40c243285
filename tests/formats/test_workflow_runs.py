import pytest

from jobs.formats.data import DataError
from jobs.formats.workflow_runs import WorkflowReader, cells

JOB = "jobs: {a: {steps: [{run: check}]}}"


def steps(text, **others):
    files = {"ci.yml": text, **others}
    return [step for job in WorkflowReader(files.get).jobs("ci.yml") for cell in job for step in cell.steps]


@pytest.mark.parametrize(
    ("on", "is_read"),
    [
        ("pull_request", True),
        ("[merge_group]", True),
        ("{push: {branches: [main], tags: ['v*']}}", True),
        ("{push: {tags: ['v*']}}", False),
        ("{push: {branches: ['release/**']}}", False),
        ("{pull_request: {types: [closed]}}", False),
        ("[pull_request_target, schedule, release, workflow_dispatch, workflow_call]", False),
    ],
)
def test_only_workflows_that_check_a_change_are_read(on, is_read):
    assert bool(steps(f"on: {on}\n{JOB}")) == is_read


def test_include_adds_to_the_cells_that_it_fits_and_is_else_a_cell():
    matrix = {
        "a": ["1", "2"],
        "b": ["x", "y"],
        "exclude": [{"a": "2", "b": "y"}],
        "include": [{"c": "all"}, {"a": "2", "c": "own"}, {"a": "3"}],
    }
    assert ["".join(cell.values()) for cell in cells(matrix)] == ["1xall", "1yall", "2xown", "3"]


def test_inputs_and_variables_reach_through_a_called_workflow_and_an_action():
    caller = "on: push\nenv: {LOST: x}\njobs: {a: {uses: ./called.yml, with: {suite: unit}}}"
    called = """
    on: {workflow_call: {inputs: {suite: {}, slow: {type: boolean, default: false}}}}
    env: {A: workflow, B: workflow, C: workflow}
    jobs:
      b:
        env: {B: job, C: job}
        steps:
          - {run: slow, if: inputs.slow}
          - run: |
              echo "D=written" >> "$GITHUB_ENV"
              echo "E=$(date)" >> $GITHUB_ENV
          - {uses: ./act, with: {what: '${{ inputs.suite }}'}, env: {C: step}}
    """
    action = """
    inputs: {what: {}, level: {default: 2}}
    runs: {using: composite, steps: [{run: 'check ${{ inputs.what }} ${{ inputs.level }} ${{ env.D }}'}]}
    """
    _, last = steps(caller, **{"called.yml": called, "act/action.yaml": action})
    assert (last.script, last.path, last.line) == ("check unit 2 written", "act/action.yaml", 3)
    assert last.env == {"A": "workflow", "B": "job", "C": "step", "D": "written", "E": "${{env.E}}"}


def test_an_action_that_uses_itself_is_a_problem():
    [step] = steps("on: push\njobs: {a: {steps: [{uses: ./}]}}", **{"action.yml": "runs: {steps: [{uses: ./}]}"})
    assert step.problem == "it uses itself"


def test_a_huge_matrix_is_refused():
    axes = ", ".join(f"{name}: [1, 2, 3, 4, 5, 6, 7, 8, 9]" for name in "abcdefghijkl")
    with pytest.raises(DataError, match="1,024 combinations"):
        steps("on: push\njobs: {a: {strategy: {matrix: {" + axes + "}}}}")


@pytest.mark.parametrize(
    ("written", "read"), [(r"\ud800", r"\ud800"), ("${{ 0x" + "f" * 300 + " }}", "${{expression}}")]
)
def test_odd_values_become_text_that_a_command_can_hold(written, read):
    [step] = steps(f'on: push\njobs: {{a: {{steps: [{{run: "{written}", env: {{A: "{written}"}}}}]}}}}')
    assert (step.script, step.env) == (read, {"A": read})


def test_a_step_with_a_nul_is_named():
    with pytest.raises(DataError, match=r"ci\.yml:2 has a NUL"):
        steps('on: push\njobs: {a: {steps: [{run: "pytest a\\0b"}]}}')
