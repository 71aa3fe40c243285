"""spec-kit: `specs/<name>/spec.md`, with progress in `tasks.md`."""

import re

from jobs.contracts.requirements import Document
from jobs.specs.base import SpecFormat
from jobs.specs.markdown_reader import Prefixes, read_markdown_spec
from jobs.specs.spec import Spec

_TITLE = re.compile(r"^# Feature Specification\b", re.I | re.M)
_PREFIXES = Prefixes(criteria=("fr-", "nfr-", "given "), metrics=("sc-",))


class SpecKit(SpecFormat):
    path_pattern = r"(?<!openspec/)(?P<folder>specs/(?P<name>[^/]+)/)spec\.md"
    tool_folder = ".specify"

    def recognizes(self, document: Document) -> bool:
        """Also where it is pasted into an issue."""
        return f"/{document.source.lower()}".endswith("/spec.md") or bool(_TITLE.search(document.text))

    def read(self, document: Document) -> Spec:
        return read_markdown_spec(document, _PREFIXES)
