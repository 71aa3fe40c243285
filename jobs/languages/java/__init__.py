"""What is known about Java before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language(
    "java",
    (".java",),
    test_files=r"[a-z]Tests?\.java$",
    comment_kinds=("line_comment", "block_comment"),
    catch_kinds=("catch_clause",),
    definition_kinds=("class_declaration", "interface_declaration", "method_declaration"),
)
