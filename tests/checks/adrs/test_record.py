import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.checks.adrs.folders import read_index
from jobs.formats.adr import number_of, read_adr

PATH = "docs/adr/0005-queue.md"
BODY = "## Context\n\nLoad.\n\n## Decision\n\nA queue.\n\n## Consequences\n\n### Good\n\n- Calm.\n"
ALL_PARTS = {"status", "context", "decision", "consequences"}


@pytest.mark.parametrize(
    "text",
    [
        f"# 5. Queue\n\n## Status\n\nAccepted\n\n{BODY}",
        f"# Queue\n\n**Status:** Accepted\n**Date:** today\n\n{BODY}",
        f"# Queue\n\n* status: ✅ approved on Monday\n\n{BODY}",
        f"---\nstatus: accepted\n---\n# Queue\n\n{BODY}",
        f"# Queue\n\n| Status | Date |\n|---|---|\n| Accepted | today |\n\n{BODY}",
        f"# Queue\n\n| | |\n|---|---|\n| Owner | ops |\n| **Status** | Accepted |\n\n{BODY}",
        f"# Queue\n\n> Status: ~~Proposed~~ Accepted\n\n{BODY}\n## Other options\n\nStatus: rejected\n",
        "\ufeff" + f"# Queue\n\nSTATUS: ACCEPTED\n\n{BODY}".upper().replace("\n", "\r\n"),
        "Status: accepted\n\n## Context and Problem Statement\nA\n## Decision Outcome\nB\n### Positive Consequences\nC",
        "Status: accepted\n\n## Background\nA\n## Preferred option\nB\n## Trade-offs\nC",
        "# Warteschlange\n\nStatus: accepted\n\n## Kontext\nA\n## Entscheidung\nB\n## Konsequenzen\nC",
    ],
)
def test_the_common_forms_read_alike(text):
    record = read_adr(PATH, text)
    assert (record.status, record.parts) == ("accepted", ALL_PARTS)


def test_a_part_that_is_empty_or_fenced_or_only_in_the_title_is_missing():
    text = "# A decision on context\n\n## Decision Drivers\n\nCost.\n\n```\n## Status\nAccepted\n```\n## Consequences\n"
    assert read_adr(PATH, text + "\n<!-- What follows? -->\n").parts == set()


@pytest.mark.parametrize(
    ("line", "supersedes", "superseded_by"),
    [
        ("Status: Accepted; Supersedes ADR-002, ADR-3 and 0004", [2, 3, 4], []),
        ("Status: superseded by [the bus](0007-bus.md) on 2024-01-05", [], [7]),
        ("## Status\n\nAccepted\n\nSupercedes [2. Cron](0002-cron.md)", [2], []),
        ("- Superseded by: 7\n- Supersedes: none, but extends ADR-1", [], [7]),
        ("Status: Accepted, partially superseded by ADR-7", [], []),
        ("Status: Superseded by [theirs](https://example.invalid/0007-bus.md)", [], []),
        ("Replaces 3 services with one. A later record supersedes ADR-1.", [], []),
    ],
)
def test_supersession_is_read_from_the_status_and_not_from_the_story(line, supersedes, superseded_by):
    record = read_adr(PATH, f"# Queue\n\n{line}\n\n{BODY}")
    assert [link.number for link in record.supersedes] == supersedes
    assert [link.number for link in record.superseded_by] == superseded_by


def test_only_numbered_files_that_are_no_template_are_records():
    names = ("007-a.md", "ADR-0012-b.MD", "0003-template-engine.md", "0000-template.md", "2024-01-05-c.md", "README.md")
    assert [number_of(name) for name in names] == [7, 12, 3, None, None, None]


def test_an_index_may_be_a_table_or_a_list():
    text = """
| ADR | Title | Status |
|---|---|---|
| [001](./001-a.md) | Active Record | Superseded by [003](003-c.md) |
| ADR-002 | Draft mode | |

- [Three](003-c.md#top)
- [0000](0000-template.md)
- [Elsewhere](../rfc/004-d.md), and 2024 was a good year
"""
    rows = [(row.number, row.line, row.target, row.status) for row in read_index("adr/README.md", text)]
    assert rows == [(1, 4, "adr/001-a.md", "superseded"), (2, 5, None, None), (3, 7, "adr/003-c.md", None)]


PIECES = (
    "## ",
    "Status",
    ": ",
    "\n",
    "\n\n",
    "| ",
    "|-|-|",
    "- ",
    "**",
    "Superseded by ",
    "ADR-5",
    "7",
    "[x](001-a.md)",
)


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_read_and_no_record_supersedes_itself(text):
    record = read_adr(PATH, text)
    assert all(link.number != 5 and 1 <= link.line <= text.count("\n") + 1 for link in record.superseded_by)
    assert all(row.line <= text.count("\n") + 1 for row in read_index("README.md", text))
