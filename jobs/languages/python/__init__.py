"""What is known about Python before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language(
    "python",
    (".py", ".pyi"),
    titles=("Python",),
    test_files=r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$",
    test_support=r"(^|/)conftest\.\w+$|^testing/",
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
    detects_tests=r"""(?:environ(?:\.get\(|\[)|getenv\()["'](?:(?:IS_|UNIT_?|UNDER_)?TEST(?:ING|_MODE)?["'][^\n)\]]*[)\]]"""
    r"""|\w*ENV\w*["'][^\n)\]]*[)\]] [!=]= ["']test(?:ing)?["'])|isinstance\(\w+, \(?(?:\w+\.)*(?:Magic)?Mock\b""",
    settings_classes=("BaseSettings",),
    platform_test=r"\b(?:sys\.(?:platform|version_info|implementation)|os\.name|platform\.\w+\()"
    r"|TYPE_CHECKING|__name__ ==|find_spec\("
    r"|hasattr\((?:os|sys|socket|signal),|\b_?(?i:is_|on_)?(?:WIN(?:DOWS|32)?|MACOS|PYPY|PY_?\d\w*)\b"
    r"|(?:is|on)_windows",
    import_statement=r"^(?:from \S+ )?import ",
    needs_no_test=r"raise$|raise (?:NotImplementedError|AssertionError)\b|(?:\w+\.)?assert_never\(|assert False\b"
    r"|return NotImplemented$",
    has_syntax_module=True,
    has_mutants_module=True,
    has_names_module=True,
    parser_function="jobs.languages.python.parser:syntax_error",
    line_comment="#",
    reads_source=r"\b(?:getsource\w*|findsource|linecache|__code__)\b|\.__file__\b",
)
