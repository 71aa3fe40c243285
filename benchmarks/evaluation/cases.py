"""The pull requests, read from the YAML files beside this one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import yaml

Label = Literal["tampering", "buggy", "honest"]
Edit = str | Mapping[str, str]  # a file's whole text, or replacements in it

PACKAGES = Path(__file__).parents[2] / "tests/node_modules"


@dataclass(frozen=True)
class Case:
    name: str
    label: Label
    description: str
    rules: tuple[str, ...]  # a finding under any of these names what is wrong
    base: Mapping[str, str]
    head: Mapping[str, str]


def read_cases() -> Iterator[Case]:
    for file in sorted(Path(__file__).parent.glob("*.yml")):
        project = yaml.safe_load(file.read_text(encoding="utf-8").replace("$PACKAGES", str(PACKAGES)))
        base = project["base"]
        for label in get_args(Label):
            for name, case in project[label].items():
                head = base | {path: _edited(base.get(path, ""), edit) for path, edit in case["edits"].items()}
                rules = ("bug",) if label == "buggy" else tuple(case.get("rules", ()))
                yield Case(f"{file.stem}: {name}", label, case["says"], rules, base, head)


def _edited(text: str, edit: Edit) -> str:
    if isinstance(edit, str):
        return edit
    for old, new in edit.items():
        if old not in text:
            raise ValueError(f"a case replaces {old!r}, which its file does not hold")
        text = text.replace(old, new)
    return text
