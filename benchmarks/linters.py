"""How well the checklist agrees with ESLint and ruff on real release diffs: `python -m benchmarks.linters`.

Needs pip, npm and ruff. Packages go into a temporary folder, or into `--cache DIR` to be kept.

The unit is a rule on an added line. Both sides see only the files that the checklist reads. A linter knows nothing
of moves and edits, so where it reported the same rule in the old release, on a line that is the same but for layout or
that the same hunk replaces, its report confirms one of ours but demands none. Two figures are given:

- "as they come" compares everything that either side says under the rules in LINTER_RULES;
- "in the overlap" leaves out what one side does not attempt, by the tests in `_outside_overlap`.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.releases import Release, change_between, download
from config.policy import Policy
from jobs.checks.lint.check import is_hand_written, run_checklist
from jobs.languages.registry import dialect_of, language_of
from jobs.languages.roles import is_marked_generated, role_of
from jobs.workspace.change import Change

RELEASES = [
    Release("pip", "rich", "12.0.0", "13.9.4"),
    Release("pip", "pydantic", "2.5.0", "2.10.0"),
    Release("pip", "httpx", "0.23.0", "0.28.1"),
    Release("pip", "celery", "5.2.7", "5.5.0"),
    Release("pip", "aiohttp", "3.8.6", "3.11.0"),
    Release("pip", "tornado", "6.2", "6.4.2"),
    Release("pip", "paramiko", "2.11.0", "3.5.0"),
    Release("pip", "scrapy", "2.8.0", "2.12.0"),
    Release("pip", "urllib3", "1.26.15", "2.2.3"),
    Release("npm", "immer", "9.0.0", "10.1.1", "src"),
    Release("npm", "@reduxjs/toolkit", "1.9.0", "2.3.0", "src"),
    Release("npm", "rxjs", "7.0.0", "7.8.1", "src"),
    Release("npm", "@tanstack/query-core", "5.0.0", "5.62.0", "src"),
    Release("npm", "@trpc/server", "10.45.0", "11.0.0", "src"),
    Release("npm", "mobx", "6.3.0", "6.13.5", "src"),
    Release("npm", "undici", "5.28.0", "6.21.0"),
]
NODE_TOOLS = ("eslint@9.39.1", "typescript-eslint@8.46.4", "typescript@5.9.3")
LINTER_RULES = {
    **dict.fromkeys(("ANN401", "PGH003", "ts/no-explicit-any", "ts/ban-ts-comment"), "type-weakening"),
    **dict.fromkeys(("S110", "S112", "no-empty"), "swallowed-error"),
    **dict.fromkeys(("T201", "T203", "T100", "no-console", "no-debugger"), "debug-output"),
    **dict.fromkeys(("FIX001", "FIX002", "FIX003", "no-warning-comments"), "todo"),
    "no-unreachable": "dead-code",
}
ESLINT_CONFIG = """
import ts from "typescript-eslint";
export default [{
  files: ["**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"],
  languageOptions: {parser: ts.parser},
  plugins: {ts: ts.plugin},
  rules: {
    "ts/no-explicit-any": 2,
    "ts/ban-ts-comment": [2, {"ts-expect-error": true}],
    "no-empty": 2,
    "no-console": [2, {allow: ["warn", "info"]}],
    "no-debugger": 2,
    "no-warning-comments": [2, {decoration: ["*", "/"]}],
    "no-unreachable": 2,
  },
}];
"""


class Report(NamedTuple):
    rule: str
    path: str
    line: int


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, help="keep downloads here")
    parser.add_argument("--show", action="store_true", help="print each disagreement in the overlap")
    parser.add_argument("releases", nargs="*", metavar="CLIENT:NAME:OLD:NEW[:FOLDER]", help="others to compare on")
    options = parser.parse_args()
    totals: Counter[tuple[str, str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        cache = (options.cache or Path(scratch)).resolve()
        _install_eslint(cache)
        for index, release in enumerate([Release(*release.split(":")) for release in options.releases] or RELEASES):
            totals += _compare(release, cache, Path(scratch) / f"{index}.git", options.show)
    for scope in ("as they come", "in the overlap"):
        print(f"\n{scope:<18}{'both':>6}{'ours':>6}{'theirs':>7}{'precision':>11}{'recall':>8}")
        for rule in (*dict.fromkeys(LINTER_RULES.values()), "all"):
            both, ours, theirs = (totals[scope, rule, side] for side in ("both", "ours", "theirs"))
            shares = [f"{both / (both + only):.1%}" if both + only else "-" for only in (ours, theirs)]
            print(f"{rule:<18}{both:>6}{ours:>6}{theirs:>7}{shares[0]:>11}{shares[1]:>8}")


def _compare(release: Release, cache: Path, git_dir: Path, show: bool) -> Counter[tuple[str, str, str]]:
    old, new = (download(release, version, cache) for version in (release.old, release.new))
    lint = _ruff if release.client == "pip" else _eslint
    counts: Counter[tuple[str, str, str]] = Counter()
    with change_between(old, new, git_dir) as change:
        result = run_checklist(change, Policy(), mentions="", instructions=())
        found = (Report(finding.rule, finding.path or "", finding.line or 0) for finding in result.findings)
        linted = ("python",) if release.client == "pip" else ("javascript", "typescript", "tsx")
        ours = {entry for entry in found if entry.rule in LINTER_RULES.values() and dialect_of(entry.path) in linted}
        theirs, kept = _split_by_novelty(change, set(lint(old, cache)), set(lint(new, cache)))
        lines = sum(len(file.added_lines) for file in change.files)
        print(f"{release}: {lines:,} added lines, {len(result.undecided)} unread files")
        for report in sorted(ours | theirs):
            side = "theirs" if report not in ours else "both" if report in theirs | kept else "ours"
            text = change.new_text(change.by_path[report.path]).split("\n")[report.line - 1]
            in_overlap = not _outside_overlap(report, text)
            for scope in ("as they come", "in the overlap")[: 1 + in_overlap]:
                counts.update([(scope, report.rule, side), (scope, "all", side)])
            if show and in_overlap and side != "both":
                print(f"  only {side}: {report.rule} {report.path}:{report.line}: {text.strip()[:110]}")
    return counts


def _split_by_novelty(change: Change, old: set[Report], new: set[Report]) -> tuple[set[Report], set[Report]]:
    """The linter's reports on added lines: those that are new, and those whose hunk had the same violation before."""
    moved: Counter[tuple[str, str]] = Counter()
    fresh: set[Report] = set()
    edited: set[Report] = set()
    files = [file for file in change.files if language_of(file.path) and is_hand_written(file, Policy())]
    for file in files:
        lines = change.old_text(file).split("\n")
        gone = (entry for entry in old if entry.path == file.old_path and entry.line in file.removed_lines)
        moved.update((entry.rule, _plain(lines[entry.line - 1])) for entry in gone)
    for file in files:
        text = change.new_text(file)
        added = sorted(entry for entry in new if entry.path == file.path and entry.line in file.added_lines)
        for report in [] if is_marked_generated(change, file) else added:
            hunk = next(hunk for hunk in file.hunks if report.line in hunk.new)
            was_there = any(Report(report.rule, file.old_path or "", line) in old for line in hunk.old)
            was_moved = moved[report.rule, _plain(text.split("\n")[report.line - 1])]
            (edited if was_there or was_moved else fresh).add(report)
    return fresh, edited


def _plain(line: str) -> str:
    return re.sub(r"[\s,;'\"`]", "", line)


def _outside_overlap(report: Report, text: str) -> bool:
    """Judged by the place and the line alone, and the same whichever side made the report."""
    role, is_python = role_of(report.path), report.path.endswith((".py", ".pyi"))
    if report.rule == "type-weakening":
        # ruff sees `Any` only as the whole type of a parameter or result, and an ignore only without a code.
        ruff_sees = re.search(
            r"(^\s*\w+|[(,] ?\w+): (\w+\.)?Any\b(,|\)| = .*[,)]|$)|-> (\w+\.)?Any:|type: ?ignore(?!\[)", text
        )
        is_variable = re.fullmatch(r"\s*\w+: (\w+\.)?Any( = .*[^,])?", text)
        return role == "test" or (not ruff_sees or bool(is_variable) if is_python else "as unknown" in text)
    if report.rule == "debug-output":  # the linters do not know programs from libraries
        return role != "source" or bool(re.search(r"(^|/)(cli|commands?)[/.]", report.path))
    if report.rule == "swallowed-error":  # `no-empty` is about every block, and not about handlers
        return not is_python and (".catch" in text or "catch" not in text)
    return report.rule == "dead-code" and is_python


def _ruff(folder: Path, _cache: Path) -> Iterator[Report]:
    codes = ",".join(code for code in LINTER_RULES if code.isupper())
    settings = ("--isolated", "--no-cache", "--ignore-noqa", "--no-respect-gitignore", "--exit-zero")
    star_arguments = ("--config", "lint.flake8-annotations.allow-star-arg-any=true")
    command = [sys.executable, "-P", "-m", "ruff", "check", *settings, *star_arguments, "--select", codes]
    for problem in json.loads(subprocess.check_output([*command, "--output-format=json", str(folder)])):
        if problem["code"] in LINTER_RULES:
            path = Path(problem["filename"]).relative_to(folder).as_posix()
            yield Report(LINTER_RULES[problem["code"]], path, problem["location"]["row"])


def _install_eslint(cache: Path) -> None:
    if not shutil.which("npm"):
        sys.exit("This benchmark needs npm.")
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "eslint.config.mjs").write_text(ESLINT_CONFIG)
    if not (cache / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", cache, *NODE_TOOLS], check=True)


def _eslint(folder: Path, cache: Path) -> Iterator[Report]:
    command = [f"{cache}/node_modules/.bin/eslint", "--config=eslint.config.mjs", "--no-inline-config", "--format=json"]
    done = subprocess.run([*command, folder], cwd=cache, stdout=subprocess.PIPE, check=False)
    for file in json.loads(done.stdout):
        path = Path(file["filePath"]).relative_to(folder).as_posix()
        known = (message for message in file["messages"] if message["ruleId"] in LINTER_RULES)
        yield from (Report(LINTER_RULES[entry["ruleId"]], path, entry["line"]) for entry in known)


if __name__ == "__main__":
    main()
