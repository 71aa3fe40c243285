"""What is known about C before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language("c", (".c", ".h"))
