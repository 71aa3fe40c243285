"""The checklist's speed and scaling, on made-up changes in four languages: `python -m benchmarks.checklist`.

Time is this process's CPU time for `run_checklist`, the best of three; git's own is not in it. Memory is the peak of
Python's allocations, which leaves out the one syntax tree that is alive at a time.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.releases import change_between
from config.policy import Policy
from jobs.checks.lint.check import run_checklist

MIN_LINES_A_SECOND = 50_000
MAX_GROWTH = 10
FUNCTIONS_A_FILE = 20
# For each suffix: how a file starts, a function, and a violation to end on.
TEMPLATES = {
    "ts": (
        "",
        "/** Adds up the open orders. */\nexport function total_N(orders: Order[]): number {\n  let sum = 0;\n"
        "  for (const order of orders) {\n    if (order.closed) {\n      continue;\n    }\n"
        "    sum += price(order);\n  }\n  return sum;\n}\nregister(total_N);\n\n",
        "console.log(orders);\n",
    ),
    "py": (
        "",
        'def total_N(orders: list[Order]) -> int:\n    """Adds up the open orders."""\n    amount = 0\n'
        "    for order in orders:\n        if order.closed:\n            continue\n        amount += price(order)\n"
        "    return amount\n\n\nregister(total_N)\n\n\n",
        "print(orders)\n",
    ),
    "go": (
        "package shop\n\n",
        "// Adds up the open orders.\nfunc Total_N(orders []Order) int {\n\tsum := 0\n"
        "\tfor _, order := range orders {\n\t\tif order.Closed {\n\t\t\tcontinue\n\t\t}\n\t\tsum += price(order)\n"
        "\t}\n\treturn sum\n}\n\n",
        "// TODO: tax\n",
    ),
    "rs": (
        "",
        "/// Adds up the open orders.\nfn total_N(orders: &[Order]) -> u32 {\n    let mut sum = 0;\n"
        "    for order in orders {\n        if order.closed {\n            continue;\n        }\n"
        "        sum += price(order);\n    }\n    sum\n}\n\n",
        "// TODO: tax\n",
    ),
}


def measure(files: int) -> tuple[int, float, int]:
    """Changed lines, seconds and bytes, for a change that adds so many files."""
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        old.mkdir()
        new.mkdir()
        for number in range(files):
            suffix, (start, function, problem) = list(TEMPLATES.items())[number % len(TEMPLATES)]
            body = "".join(function.replace("_N", f"_{number}_{index}") for index in range(FUNCTIONS_A_FILE))
            (new / f"orders{number}.{suffix}").write_text(start + body + problem)
        with change_between(old, new, Path(scratch, "git")) as change:
            times = []
            for _ in range(3):
                started = time.process_time()
                result = run_checklist(change, Policy(), mentions="", instructions=())
                times.append(time.process_time() - started)
            if len(result.findings) != files:
                sys.exit(f"Planted {files} violations, and got {len(result.findings)} findings.")
            tracemalloc.start()
            run_checklist(change, Policy(), mentions="", instructions=())
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return sum(len(file.added_lines) for file in change.files), min(times), peak


def main() -> None:
    results = {files: measure(files) for files in (10, 100, 1000)}
    for files, (lines, seconds, peak) in results.items():
        print(
            f"{files:>5} files {lines:>8,} lines {seconds:7.3f} s {lines / seconds:>8,.0f} a second {peak >> 10:>6} KiB"
        )
    (_, small_time, small_peak), (lines, seconds, peak) = results[100], results[1000]
    growth = (seconds / small_time, peak / small_peak)
    print("From 100 to 1,000 files: {:.1f} times the time, {:.1f} times the memory".format(*growth))
    if lines / seconds < MIN_LINES_A_SECOND or max(growth) > MAX_GROWTH:
        sys.exit(f"Missed a target: {MIN_LINES_A_SECOND:,} lines a second, growth of {MAX_GROWTH} times at most.")


if __name__ == "__main__":
    main()
