"""What is known about C++ before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language("cpp", (".cc", ".cpp", ".cxx", ".hpp", ".hh"), catch_kinds=("catch_clause",))
