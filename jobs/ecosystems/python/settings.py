"""What can weaken Python's linters, type checkers and coverage tool."""

from jobs.ecosystems.tool import EXCLUDES, INCLUDES, LAX, LEVELS, STRICT, EcosystemSettings, ToolSettings

_LAYOUT_RULES = r"[EW][1-3]\d\d|W50[34]|E70[14]"  # pycodestyle's, on white space and line breaks


def module_file(name: str) -> str:
    """A regular expression for the files that `python -m NAME` would prefer to the installed module."""
    return rf"^{name}(?:\.py|/__main__\.py)$"


SETTINGS = EcosystemSettings(
    tools=(
        ToolSettings("python", variables={"PYTHONOPTIMIZE": ""}),
        ToolSettings(
            "mypy",
            files=r"\.?mypy\.ini",
            override_prefix="mypy-",
            strict=rf"{STRICT}|no_implicit_\w+",
            lax=f"{LAX}|ignore_missing_imports",
            excludes=f"{EXCLUDES}|disable_error_code",
            includes=f"{INCLUDES}|enable_error_code",
            stand_in=module_file("mypy"),
        ),
        ToolSettings("pyright", ("basedpyright",), files=r"pyrightconfig\.json", levels=f"{LEVELS}|typeCheckingMode"),
        ToolSettings(
            "ruff",
            files=r"\.?ruff\.toml",
            grouping_keys=("lint",),
            layout_rules=_LAYOUT_RULES,
            no_op_options=("--exit-zero",),
            stand_in=module_file("ruff"),
        ),
        ToolSettings(
            "flake8", files=r"\.flake8", default_format="ini", default_rules=("E", "F", "W"), layout_rules=_LAYOUT_RULES
        ),
        ToolSettings("pylint", files=r"\.?pylintrc", default_format="ini"),
        ToolSettings(
            "coverage",
            files=r"\.coveragerc",
            default_format="ini",
            line_lists=("exclude_lines", "exclude_also"),
            excludes=f"{EXCLUDES}|exclude_(?:lines|also)",
            usual_exclusions=r"[^|]*(?:TYPE_CHECKING|__main__|NotImplementedError|overload|abstractmethod|assert_never"
            r"|pragma: no cover|\\\.\\\.\\\.)[^|]*",
        ),
    ),
    shared_files=("pyproject.toml", "setup.cfg", "tox.ini"),
    no_op_code=r"""pass\b|import sys\b|#[^\n]*+|(?:sys\.)?exit\(0?\)|print\((?:"[^"\n]*"|'[^'\n]*')?\)""",
    code_options=("-c",),
    check_drivers=("tox", "nox"),
)
