"""Go."""

from jobs.languages.base import Language

GO = Language(
    "go",
    (".go",),
    titles=("Go",),
    test_files=r"_test\.go$",
    generated=r"\.pb\.go$|(^|/)go\.sum$",
    function_kinds=("function_declaration", "method_declaration", "func_literal"),
    jump_kinds=("return_statement", "goto_statement", "break_statement", "continue_statement"),
    definition_kinds=("method_declaration", "function_declaration"),
    syntax_class="jobs.languages.go.syntax:GoSyntax",
    tests_class="jobs.languages.go.tests:GoTests",
    lint_class="jobs.languages.go.lint:GoLint",
)
