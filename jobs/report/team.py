"""A team's tasks as a table, and the guard's question: as Markdown, and for a terminal."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from config.text import plural, shorten
from jobs.contracts.team import TaskRow
from jobs.contracts.verdict import Result
from jobs.report import markdown, terminal
from jobs.report.escape import code, printable, prose

_SHOWN_COMMITS = 3


def task_table(rows: Sequence[TaskRow], *, limit: int = 15_000) -> str:
    """At most `limit` bytes; rows that pass are left out first. Empty if there are no rows."""
    if not rows:
        return ""
    subject = "Task" if any(row.status for row in rows) else "Story"
    header = f"| | {subject} | Result | Criteria | Commits | Notes |\n|---|---|---|---|---|---|"
    lines, room = {}, limit - len(header) - len("\n\nAnd 1,000 more rows.")
    for row in sorted(rows, key=lambda row: row.result == "pass"):
        line = f"\n| {' | '.join(_cells(row))} |"
        if (room := room - len(line.encode())) < 0:
            break
        lines[row.id] = line
    more = f"\n\nAnd {plural(len(rows) - len(lines), 'more row')}." if len(lines) < len(rows) else ""
    return header + "".join(lines.get(row.id, "") for row in rows) + more


def guard_question(guard: str) -> str:
    """For a pull request."""
    lines = (f"- {prose(line[2:])}" if line.startswith("- ") else f"\n{prose(line)}\n" for line in guard.split("\n"))
    body = "\n".join(lines).strip()
    return f"**A maintainer has to decide.** {body}\n\n`/review continue` allows one more round."


def terminal_table(rows: Sequence[TaskRow]) -> RenderableType:
    def cells(row: TaskRow) -> tuple[RenderableType, ...]:
        facts = [_result(row), plural(len(row.commits), "commit"), f"criteria: {_criteria(row)}"]
        about = terminal.words(shorten(row.title, 120)).append(f"  {' · '.join(facts)}", "dim")
        return terminal.MARKS[_mark(row)], terminal.words(shorten(row.id, 60), "bold"), about

    return Group(*terminal.section("Tasks", map(cells, rows)))


def terminal_question(guard: str) -> RenderableType:
    return Text(printable(guard), "yellow")


def _cells(row: TaskRow) -> list[str]:
    more = f" and {len(row.commits) - _SHOWN_COMMITS} more" if len(row.commits) > _SHOWN_COMMITS else ""
    others = f" (and {len(row.notes) - 1} more)" if len(row.notes) > 1 else ""
    return [
        markdown.MARKS[_mark(row)],
        f"{code(shorten(row.id, 80), in_table=True)} {prose(shorten(row.title, 80), in_table=True)}",
        _result(row),
        _criteria(row),
        " ".join(code(sha[:7]) for sha in row.commits[:_SHOWN_COMMITS]) + more or "none",
        prose(shorten(row.notes[0], 200), in_table=True) + others if row.notes else "",
    ]


def _mark(row: TaskRow) -> Result:
    return "not_applicable" if row.result == "open" else row.result


def _result(row: TaskRow) -> str:
    if row.result == "open":
        return (row.status or row.result).replace("_", " ")
    is_contradicted = row.status == "validated" and row.result != "pass"
    return f"{row.result}, though marked validated" if is_contradicted else row.result


def _criteria(row: TaskRow) -> str:
    return f"{row.met} of {row.criteria} met" if row.criteria else "none stated"
