"""Jest."""

from jobs.runners.node import NODE_PROBE, NodeRunner, node_reproduction

JEST = NodeRunner(
    "jest",
    probe_files=(*NODE_PROBE, ("runners/jest.cjs", "jest/probe.cjs")),
    probe_output=r"Test results written to.*verdictbot-probe/",
    config_files=r"jest[.-].*|(?:setup-?tests?|test-?setup)\.\w+",
    manifest_sections={"package.json": ("scripts", "jest")},
    reproductions={
        "jest": node_reproduction(
            "npx --no-install jest --coverage=false --runTestsByPath {file}",
            r"\.[cm]?[jt]sx?",
            ran_nothing=r"^Tests:? +\s*\d+ skipped",
        )
    },
)
