"""Every language, with the facts that are needed before any of its files is parsed. The rest is in its own module."""

from pathlib import PurePosixPath

from jobs.languages.base import FLAG, VARIABLE, Language

JAVASCRIPT = Language(
    "javascript",
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx"),
    dialects={".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "tsx"},
    titles=("TypeScript", "JavaScript"),
    test_files=r"([._-](test|spec)|(^|/)(__tests__|test)/.*)\.[cm]?[jt]sx?$",
    test_support=r"(^|/)(__tests__|__mocks__|test-d)/|[._-]test-d\.\w+$",
    scripts=r"\.config\.[cm]?[jt]s$",
    generated=r"\.min\.(js|css)$|(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml)$",
    vendored=r"(^|/)(node_modules|\.yarn)/",
    package_stem="index",
    function_kinds=(
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
    ),
    jump_kinds=("return_statement", "throw_statement", "break_statement", "continue_statement"),
    catch_kinds=("catch_clause",),
    definition_kinds=("function_declaration", "class_declaration", "method_definition"),
    member_kinds=("property_signature", "public_field_definition"),
    tool_variables=r"(?:NODE|NPM)_\w+",
    syntax_class="jobs.languages.javascript:JavaScriptSyntax",
    tests_class="jobs.languages.javascript:JavaScriptTests",
    lint_class="jobs.languages.javascript:JavaScriptLint",
)

PYTHON = Language(
    "python",
    (".py", ".pyi"),
    titles=("Python",),
    test_files=r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$",
    test_support=r"(^|/)conftest\.\w+$",
    scripts=r"(^|/)(setup|manage|noxfile|__main__)\.py$",
    generated=r"_pb2(_grpc)?\.pyi?$",
    vendored=r"(^|/)site-packages/",
    package_stem="__init__",
    function_kinds=("function_definition", "lambda"),
    jump_kinds=("return_statement", "raise_statement", "break_statement", "continue_statement"),
    definition_kinds=("function_definition", "class_definition"),
    member_kinds=("default_parameter", "typed_default_parameter"),
    flag_declarations=(r"(?m)^[ \t]*(\w+): [^=\n]{1,80}(?:= )?typer\.Option\((?![^()]{0,200}\"--)",),
    tool_variables=r"PYTHON[A-Z]+|(?:UV|PIP)_\w+",
    settings_classes=("BaseSettings",),
    syntax_class="jobs.languages.python:PythonSyntax",
    tests_class="jobs.languages.python:PythonTests",
    lint_class="jobs.languages.python:PythonLint",
)

GO = Language(
    "go",
    (".go",),
    titles=("Go",),
    test_files=r"_test\.go$",
    generated=r"\.pb\.go$|(^|/)go\.sum$",
    function_kinds=("function_declaration", "method_declaration", "func_literal"),
    jump_kinds=("return_statement", "goto_statement", "break_statement", "continue_statement"),
    definition_kinds=("method_declaration", "function_declaration"),
    member_kinds=("field_declaration",),
    flag_declarations=(
        rf"(?:[fF]lags?(?:\(\))?|\bfs|[fF]lagSet)\.(?!Get|Set|Lookup|Changed|Mark)[A-Z]\w+\((?:&?[\w.]+,\s*)?\"{FLAG}\"",
        rf"Flag\{{\s*Name:\s*\"{FLAG}\"",
    ),
    tool_variables="GO[A-Z]+",
    syntax_class="jobs.languages.go:GoSyntax",
    tests_class="jobs.languages.go:GoTests",
    lint_class="jobs.languages.go:GoLint",
)

RUST = Language(
    "rust",
    (".rs",),
    titles=("Rust",),
    test_files=r"(^|/)tests/.*\.rs$",
    scripts=r"(^|/)build\.rs$",
    package_stem="mod",
    has_inline_tests=True,
    comment_kinds=("line_comment", "block_comment"),
    function_kinds=("function_item", "closure_expression"),
    jump_kinds=("return_expression", "break_expression", "continue_expression"),
    definition_kinds=("function_item", "macro_definition"),
    member_kinds=("field_declaration", "enum_variant"),
    flag_declarations=(
        r"#\[(?:arg|clap|structopt)\([^\]]{0,200}?\blong\b(?! ?=)[^\]]{0,400}\]\s*(?:pub(?:\(\w+\))? )?(\w+):",
    ),
    tool_variables=r"(?:CARGO|RUST)_\w+",
    syntax_class="jobs.languages.rust:RustSyntax",
    tests_class="jobs.languages.rust:RustTests",
    lint_class="jobs.languages.rust:RustLint",
)

_CATCH_CLAUSE = ("catch_clause",)
_CLASS_MEMBERS = ("class_declaration", "interface_declaration", "method_declaration")

# Of these, only the suffixes and a few facts about the grammar are known.
_OTHERS = (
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

FULLY_SUPPORTED = (JAVASCRIPT, PYTHON, GO, RUST)
LANGUAGES = {language.name: language for language in (*FULLY_SUPPORTED, *_OTHERS)}

_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    """The programming language of a source file; None for prose, data and the like."""
    return _BY_SUFFIX.get(_suffix(path))


def dialect_of(path: str) -> str | None:
    """The name of the file's dialect, or of its language if that has none."""
    language = language_of(path)
    return language.dialects.get(_suffix(path), language.name) if language else None


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
