"""What is known about Ruby before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language("ruby", (".rb",), definition_kinds=("class", "module", "method", "singleton_method"))
