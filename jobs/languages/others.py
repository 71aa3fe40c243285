"""The languages of which only the suffixes and a few facts about the grammar are known."""

from jobs.languages.base import FLAG, VARIABLE, Language

_CATCH_CLAUSE = ("catch_clause",)
_CLASS_MEMBERS = ("class_declaration", "interface_declaration", "method_declaration")

OTHERS = (
    Language(
        "java",
        (".java",),
        test_files=r"[a-z]Tests?\.java$",
        comment_kinds=("line_comment", "block_comment"),
        catch_kinds=_CATCH_CLAUSE,
        definition_kinds=_CLASS_MEMBERS,
    ),
    Language(
        "kotlin",
        (".kt", ".kts"),
        test_files=r"[a-z]Tests?\.kt$",
        comment_kinds=("line_comment", "multiline_comment"),
        catch_kinds=("catch_block",),
    ),
    Language("scala", (".scala",), test_files=r"[a-z]Tests?\.scala$", comment_kinds=("comment", "block_comment")),
    Language(
        "swift",
        (".swift",),
        test_files=r"[a-z]Tests?\.swift$",
        comment_kinds=("comment", "multiline_comment"),
        catch_kinds=("catch_block",),
    ),
    Language("c", (".c", ".h")),
    Language("cpp", (".cc", ".cpp", ".cxx", ".hpp", ".hh"), catch_kinds=_CATCH_CLAUSE),
    Language(
        "csharp", (".cs",), test_files=r"[a-z]Tests?\.cs$", catch_kinds=_CATCH_CLAUSE, definition_kinds=_CLASS_MEMBERS
    ),
    Language("ruby", (".rb",), definition_kinds=("class", "module", "method", "singleton_method")),
    Language(
        "php",
        (".php",),
        test_files=r"[a-z]Tests?\.php$",
        catch_kinds=_CATCH_CLAUSE,
        definition_kinds=("class_declaration", "function_definition", "method_declaration"),
    ),
    Language("elixir", (".ex", ".exs")),
    Language("haskell", (".hs",)),
    Language("lua", (".lua",)),
    Language("dart", (".dart",), comment_kinds=("comment", "block_comment")),
    Language(
        "bash",
        (".sh", ".bash"),
        scripts=r"\.(ba)?sh$",
        flag_declarations=(rf"(?m)^[ \t]*(?:-\w ?\| ?)?--{FLAG}(?:=\*)?(?: ?\| ?-\w)?\)",),
        variable_read=rf"\$\{{{VARIABLE}:?[-=?]",
    ),
    Language("sql", (".sql",), has_grammar=False),
    Language("vue", (".vue",), has_grammar=False),
    Language("svelte", (".svelte",), has_grammar=False),
)
