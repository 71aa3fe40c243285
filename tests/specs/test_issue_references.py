import pytest

from jobs.specs.issue_references import IssueReference, closed_issues


@pytest.mark.parametrize(
    ("text", "closed"),
    [
        ("Fixes #1, closes: #2 and RESOLVED GH-3, #4", [("o/r", 1), ("o/r", 2), ("o/r", 3)]),
        ("**Fixes** other/repo#5; fix O/R#6; fix #6", [("other/repo", 5), ("o/r", 6)]),
        ("Closes https://git.example/a/b/issues/7", [("a/b", 7)]),
        ("Closes https://elsewhere.example/a/b/issues/7", []),
        ("Fixes [#8](https://elsewhere.example/a/b/issues/8)", []),
        ("`fixes #1` prefixes #2 <!-- fixes #3 -->\n\n> fixes #4\n\n```\nfixes #5\n```", []),
        ("<blockquote>\n\nfixes #1\n\n</blockquote>", []),
    ],
)
def test_closing_keywords_count_only_in_the_authors_own_prose(text, closed):
    found = closed_issues(text, repository="o/r", host_url="https://git.example")
    assert found == [IssueReference(*issue) for issue in closed]
