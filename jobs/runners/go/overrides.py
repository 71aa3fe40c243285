"""A `TestMain` that overrides the result of `go test`."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.languages.nodes import field_text
from jobs.runners.overrides import OverrideFinder, ResultOverride

_DROPS_RESULT = re.compile(r"^\s*(?:_ = )?\w+\.Run\(\)$", re.M)


class GoOverrides(OverrideFinder):
    hint = re.compile("TestMain")
    exits_with_success = re.compile(r"os\.Exit\(0\)")

    def find(self) -> Iterator[ResultOverride]:
        yield from super().find()
        for function in self.source.nodes("function_declaration"):
            parameter = re.match(r"func TestMain\((\w+) ", function.text())
            if parameter and not re.search(rf"\b{parameter[1]}\b", field_text(function, "body")):
                name = function.field("name") or function
                yield ResultOverride(name, "verification-weakened", "never runs the package's tests")

    def is_hook(self, function: SgNode) -> bool:
        return field_text(function, "name") == "TestMain" and bool(_DROPS_RESULT.search(function.text()))
