"""Ralph: `tasks/prd-<name>.md`, and the `prd.json` made from it, in which a story says that it passes."""

from collections.abc import Iterator

from jobs.contracts.requirements import Criterion, Document
from jobs.formats.data import Data, DataError, parse_data, table
from jobs.specs.base import SpecFormat
from jobs.specs.spec import Spec, SpecEntry, UnreadableSpecError


class Ralph(SpecFormat):
    path_pattern = r"tasks/prd-(?P<name>[^/]+)\.md|prd\.json"
    suffixes = (".md", "prd.json")

    def recognizes(self, document: Document) -> bool:
        return self.states_branch(document.source)

    def states_branch(self, path: str) -> bool:
        return path.lower().endswith(".json")

    def read(self, document: Document) -> Spec:
        try:
            prd = table(parse_data(document.text, "json"))
        except DataError as error:
            raise UnreadableSpecError(f"it is not valid JSON ({error})") from error
        stories = _member(prd, "userStories", [])
        if not isinstance(stories, list):
            raise UnreadableSpecError("`userStories` is not a list")
        entries = (entry for index, story in enumerate(stories) for entry in _entries(story, index, document.source))
        branch = _member(prd, "branchName")
        return Spec(tuple(entries), branch=branch if isinstance(branch, str) else None)


def _entries(story: object, index: int, source: str) -> Iterator[SpecEntry]:
    if not isinstance(story, dict):
        raise UnreadableSpecError(f"`userStories[{index}]` is not an object")
    stated = _member(story, "acceptanceCriteria") or []
    texts = [stated] if isinstance(stated, str) else stated
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise UnreadableSpecError(f"`userStories[{index}].acceptanceCriteria` is not a list of strings")
    name = str(_member(story, "id") or index + 1)
    name = f"US-{name}" if name.isdigit() else name
    for text in filter(str.strip, texts):
        criterion = Criterion(" ".join(text.split()), source, story=name)
        yield SpecEntry.of(criterion, is_done=_member(story, "passes") is True)


def _member(members: Data, name: str, default: object = None) -> object:
    """Also under a key such as `acceptance_criteria`, which would otherwise read as a story with none."""
    return next((value for key, value in members.items() if key.replace("_", "").lower() == name.lower()), default)
