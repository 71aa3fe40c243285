import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from jobs.discovery.instructions import read_instructions
from jobs.formats.markdown import (
    comment_lines,
    embedded_links,
    fenced_blocks,
    front_matter,
    parse,
    raw_paragraphs,
    sections,
    walk,
)


def test_fences_are_found_in_details_and_lists_but_not_in_comments_or_quotes():
    text = (
        "<details><summary>Spec</summary>\n```yaml\na: 1\n\nb: 2\n```\n</details>\n\n"
        "- item\n  ```json\n  {}\n  ```\n\n<!--\n```yaml\nhidden\n```\n-->\n\n> ```\n> quoted\n> ```\n"
    )
    found = [(fence.info, fence.text, fence.line) for fence in fenced_blocks(text)]
    assert found == [("yaml", "a: 1\n\nb: 2\n", 2), ("json", "{}\n", 10)]


def test_pasted_markers_are_repaired_everywhere_but_in_code():
    code = "\u2022 a\n```\n##b\n"
    fence, item = parse(f"````\n{code}````\n\u2022\xa0c\n")
    assert (fence.text, item.lead.text) == (code, "c")


def test_a_section_holds_its_subsections_and_lines_count_the_front_matter():
    text = "\ufeff---\r\nStatus: accepted\r\n---\r\n# A\r\n## B\r\n- [x] one\r\n  two\r\n# C\r\n"
    first, _, last = sections(parse(text))
    item = first.blocks[-1]
    assert front_matter(text) == {"status": "accepted"}
    assert (item.text, item.checked, item.line, last.blocks) == ("one two", True, 6, ())


def test_the_parser_is_not_imported_for_an_empty_text():
    code = "import sys, jobs.specs.criteria as c; c.parse(' '); sys.exit('markdown_it' in sys.modules)"
    assert subprocess.run([sys.executable, "-I", "-c", code]).returncode == 0


@given(st.lists(st.sampled_from(["# ", "- ", "> ", "```", "\n", "**", "|a|\n|-|", "<details>", "[x] ", "a", "---\n"])))
def test_every_block_lies_on_a_line_of_its_text(pieces):
    text = "".join(pieces)
    assert all(0 <= block.line <= text.count("\n") + 1 for block in walk(parse(text), quotes=True))


def test_raw_paragraphs_are_only_those_that_github_shows_at_the_top_level():
    text = "a *b*\r\nc\n\n<details>\nhtml\n\n- item\n\n<!-- x --><blockquote>\n\nquoted\n\n</blockquote>\n\n##d\n"
    assert list(raw_paragraphs(text)) == [(1, "a *b*\nc"), (15, "##d")]


def test_comment_lines_are_not_those_of_code():
    assert comment_lines("<!-- a\nb -->\n```\n<!-- c\n```\n- d\n  <!-- e -->\nf\n") == {1, 2, 7}


def test_instructions_are_the_roots_with_imports_and_then_the_nearest(repo):
    (repo.path / "AGENTS.md").symlink_to("CLAUDE.md")
    files = {
        "CLAUDE.md": "See @docs/rules.md, not `@docs/other.md` or @../outside.md",
        "docs/rules.md": "Back to @../CLAUDE.md",
        "docs/other.md": "x",
        "api/AGENTS.md": "api",
        "web/CLAUDE.md": "web",
    }
    found = read_instructions(repo.snapshot(files), ["api/src/**"])
    assert [document.source for document in found] == ["CLAUDE.md", "docs/rules.md", "api/AGENTS.md"]


def test_images_and_html_links_are_found_outside_code_and_comments():
    text = "See\n![a](a.png) `![](no)`\n\n<div>\n<!-- <img src='no'>\n-->\n<img src='b.png'>\n</div>\n"
    text += "\n```\n![](no)\n```\n\n| x |\n|---|\n| <a href='c.md'>c</a> |\n"
    assert list(embedded_links(text)) == [(2, "a.png"), (7, "b.png"), (16, "c.md")]
