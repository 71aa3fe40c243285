"""What is known about Ruby before a file is parsed."""

from jobs.languages.base import Language

LANGUAGE = Language(
    "ruby",
    (".rb",),
    test_files=r"(?:_test|_spec)\.rb$|(?:^|/)(?:test_|(?:test|spec)/(?:.*/)?(?:spec_|tc_))(?!helpers?\.)[^/]*\.rb$",
    definition_kinds=("class", "module", "method", "singleton_method"),
)
