"""Languages of which only the suffixes and a few facts are known. One that needs more gets its own package."""

from jobs.languages.base import FLAG, VARIABLE, Language

OTHERS = (
    Language("scala", (".scala",), test_files=r"[a-z]Tests?\.scala$", comment_kinds=("comment", "block_comment")),
    Language(
        "swift",
        (".swift",),
        test_files=r"[a-z]Tests?\.swift$",
        comment_kinds=("comment", "multiline_comment"),
        catch_kinds=("catch_block",),
    ),
    Language(
        "csharp",
        (".cs",),
        test_files=r"[a-z]Tests?\.cs$",
        catch_kinds=("catch_clause",),
        definition_kinds=("class_declaration", "interface_declaration", "method_declaration"),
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
