"""What is known about Kotlin before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language(
    "kotlin",
    (".kt", ".kts"),
    test_files=r"[a-z]Tests?\.kt$",
    comment_kinds=("line_comment", "multiline_comment"),
    catch_kinds=("catch_block",),
)
