"""What is known about PHP before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language(
    "php",
    (".php",),
    test_files=r"\wTests?\.php$",
    catch_kinds=("catch_clause",),
    definition_kinds=("class_declaration", "function_definition", "method_declaration"),
)
