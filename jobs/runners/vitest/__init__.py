"""Vitest."""

from jobs.runners.node import NODE_PROBE, NodeRunner, node_reproduction

VITEST = NodeRunner(
    "vitest",
    probe_files=(*NODE_PROBE, ("runners/vitest.cjs", "vitest/probe.cjs")),
    probe_output=r"JSON report written to.*verdictbot-probe/",
    config_files=r"vitest[.-].*|vite\.config\.\w+",
    reproductions={
        "vitest": node_reproduction(
            "npx --no-install vitest run --coverage.enabled=false {file}",
            r"\.[cm]?[jt]sx?",
            ran_nothing=r"^Tests:? +\s*\d+ skipped",
        )
    },
)
