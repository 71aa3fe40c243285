"""Files that are part test and part code. Each splice gives `code` with the test part of `tests`."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from ast_grep_py import SgRoot

from jobs.languages.nodes import is_comment, squeeze
from jobs.workspace.snapshot import Snapshot

Splice = Callable[[str, str], str]

_PACKAGE_KEYS = ("scripts", "jest", "ava", "mocha", "tap")
_SECTION_START = re.compile(r"^(?=\[\[?[\w\"][\w.:\"' -]*\]\]?[ \t]*(?:#.*)?$)", re.MULTILINE)
_RUST_TEST_MARK = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest)[\](])")


def splice_for(path: str) -> Splice | None:
    file = PurePosixPath(path)
    by_name: dict[str, Splice] = {
        "package.json": _package,
        "pyproject.toml": partial(_sections, "[tool.pytest"),
        "setup.cfg": partial(_sections, "[tool:pytest"),
        "Cargo.toml": partial(_sections, "[[test]]"),
    }
    return _rust if file.suffix == ".rs" else by_name.get(file.name)


def _package(code: str, tests: str) -> str:
    try:
        kept, taken = json.loads(code), json.loads(tests)
    except (ValueError, RecursionError):
        return code
    if not isinstance(kept, dict) or not isinstance(taken, dict):
        return code
    if all(kept.get(key) == taken.get(key) for key in _PACKAGE_KEYS):
        return code
    mixed = {key: value for key, value in kept.items() if key not in _PACKAGE_KEYS}
    return json.dumps(mixed | {key: taken[key] for key in _PACKAGE_KEYS if key in taken}, indent=2) + "\n"


def _sections(opening: str, code: str, tests: str) -> str:
    sections = _SECTION_START.split(code)
    taken = [each for each in _SECTION_START.split(tests) if each.startswith(opening)]
    if [each.strip() for each in taken] == [each.strip() for each in sections if each.startswith(opening)]:
        return code
    return "\n".join([*(each for each in sections if not each.startswith(opening)), *taken])


def _rust(code: str, tests: str) -> str:
    (rest, own), (_, taken) = _rust_parts(code), _rust_parts(tests)
    return code if own == taken else f"{rest}\n{taken}\n"


def _rust_parts(text: str) -> tuple[str, str]:
    """The file without its top-level test items, and those items."""
    code: list[str] = []
    tests: list[str] = []
    item: list[str] = []
    for node in SgRoot(text, "rust").root().children():
        item.append(node.text().rstrip("\n"))
        is_prefix = node.kind() == "attribute_item" or (is_comment(node) and not node.text().startswith(("//!", "/*!")))
        if not is_prefix:
            (tests if any(_RUST_TEST_MARK.match(squeeze(each)) for each in item) else code).extend(item)
            item = []
    return "\n".join(code + item), "\n".join(tests)


def same_code(path: str, base: Snapshot, head: Snapshot) -> bool:
    """Whether two versions of a Rust file differ in their tests alone. White space counts, as it may be in a string."""
    if not path.endswith(".rs"):
        return False
    old, new = (each.text(path) if path in each else "" for each in (base, head))
    return old is not None and new is not None and _rust_parts(old)[0] == _rust_parts(new)[0]
