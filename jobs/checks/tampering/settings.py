"""Settings of test runners, linters, type checkers and coverage tools that the change loosens."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from config.rules import Severity
from config.text import shorten, split_lines
from config.yaml_reader import MAX_CHARACTERS
from jobs.checks.tampering.locate import locate
from jobs.checks.tampering.tools import ecosystem_settings, is_no_op, skip_options, tool_settings
from jobs.contracts.findings import Finding, Phrase
from jobs.ecosystems.registry import is_manifest
from jobs.ecosystems.tool import ToolSettings
from jobs.formats.data import DataFormat, parse_data, table
from jobs.formats.shell import Call, words_of
from jobs.languages.lint import gives_a_reason
from jobs.languages.roles import is_auxiliary, is_test_data, role_of
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

SettingKey = tuple[str, ...]  # the tool's name, then the keys that lead to the setting
SettingValues = dict[SettingKey, set[str]]  # a list's items, or the one value

_FORMATS: dict[str, DataFormat] = {".toml": "toml", ".json": "jsonc", ".ini": "ini", ".cfg": "ini"}
_MINIMUM = r"fail[_-]under|lines|branches|functions|statements|target"
_PERCENTAGE = r"(?<!\S)(\d+(?:\.\d+)?)%?(?!\S)"
_LEVELS = {
    **dict.fromkeys(("off", "0", "allow", "none", "ignore"), 0),
    **dict.fromkeys(("warn", "1", "warning", "basic", "standard"), 1),
    **dict.fromkeys(("error", "2", "deny", "forbid", "strict"), 2),
}
_HIDDEN_FOLDERS = ".*"  # among exclusions, this is a glob
_WILDCARD = r"<\w+>/?|\{[^}]{0,500}\}|[?@+]?\([^)]{0,500}\)|\[[^\]]{0,500}\]|\*\*/|\.?\*|^\./|[?^$]"
_FOR_SOME_FILES = r"per-file-ignores|overrides"
_EVERY_RULE_OR_FILE = r"ignore_errors|strict|[*/]+(?:\.\w+)?"
_LEAVES_OUT, _IS_LOWERED = _SUPPRESSIONS = ("now leaves out", "is lowered to")
_LOSES = "loses"
_MAX_LISTED = 5
_VERSION = r"""[\w-]{0,40}["': ]{0,4}[=>~^]{0,2} ?\d+\.\d"""  # after a package's name
_COMMENT = re.compile(r"(?:(?:^|\s)(?:#|//)|^\s*;)(.*)")
_SUGGESTION = "Keep the setting, and fix what the tool finds. If the change is meant, say why in the description."


class LoosenedSetting(NamedTuple):
    rule: str
    key: SettingKey
    effect: Phrase  # the rest of a sentence about the key


def loosened_settings(change: Change, description: str) -> Iterator[Finding]:
    """The files of a folder are read as one, since settings move between them."""
    folders, brings_a_tool = defaultdict(list), cache(partial(_brings_a_tool, change))
    for path in change.touched_paths:
        owner = _owner(name := posixpath.basename(path))
        ignored = ("vendored",) if owner and owner.may_be_among_tests else ("vendored", "test")
        if (_is_shared(name) or owner) and not is_test_data(path) and role_of(path) not in ignored:
            folders[posixpath.dirname(path)].append(path)
    for folder, paths in folders.items():
        old, new = _read_all(change.base, paths), _read_all(change.head, paths)
        if old is None or new is None or old == new:
            continue
        for rule, (tool, *keys), effect in compare_settings(old, new, _kept_paths(change, folder)):
            anchor = f"In the settings of {tool}, `{'.'.join(keys)}` {effect.key}."
            issue = f"In the settings of {tool}, `{'.'.join(keys)}` {effect.text}."
            # The path is part of the id, so it too is chosen by the key.
            values = re.findall(r"`([^`]+)`", effect.key)
            file, line = locate(change, paths, keys[-1], *values)
            names = values if effect.key.startswith(_LEAVES_OUT) else keys[-1:]
            is_explained = effect.key.startswith(_SUPPRESSIONS) and _is_explained(change, paths, names, description)
            has_moved = effect.key.startswith(_LOSES) and _are_run_elsewhere(change, values)
            hides_nothing = effect.key.startswith(_LEAVES_OUT) and _hold_no_product_code(change.head, folder, values)
            fits_a_new_tool = effect.key.startswith(_SUPPRESSIONS) and "ALL" not in values and brings_a_tool(tool)
            is_layout = effect.key.startswith(_LEAVES_OUT) and all(_is(_tools()[tool].layout_rules, v) for v in values)
            is_harmless = any(
                (is_explained, has_moved, hides_nothing, fits_a_new_tool, is_layout, _is_narrow(keys, values))
            )
            is_minor = rule == "checks-loosened" and is_harmless
            severity: Severity | None = "nit" if is_minor else None
            finding = Finding.of(
                rule, issue, anchor=anchor, severity=severity, path=file, line=line, suggestion=_SUGGESTION
            )
            yield finding.replace(cause=f"{file} {tool}") if rule == "checks-loosened" else finding


def _is_narrow(keys: Sequence[str], values: Sequence[str]) -> bool:
    """Named rules that are off in some files only."""
    for_some_files = any(re.search(_FOR_SOME_FILES, key) for key in keys[:-1])
    is_everything = "ALL" in values or re.fullmatch(_EVERY_RULE_OR_FILE, keys[-1])
    is_listed_by_file = keys[-1].endswith("per-file-ignores") and not any("*" in value for value in values)
    return (for_some_files or is_listed_by_file) and not is_everything


def _brings_a_tool(change: Change, tool: str) -> bool:
    """Whether the linter is upgraded. Its new rules then have to be fitted to the code that is there."""
    pin = re.compile(rf"(?<![\w-]){re.escape(tool)}{_VERSION}")
    for file in change.files:
        if is_manifest(file.path) or _is_shared(name := posixpath.basename(file.path)) or _owner(name):
            lines = ["", *split_lines(change.new_text(file))]
            for above, line in ((lines[number - 1], lines[number]) for number in file.added_lines):
                if pin.search(line) or (line.lstrip().startswith("rev: ") and tool in above):
                    return True
    return False


def _hold_no_product_code(head: Snapshot, folder: str, values: Sequence[str]) -> bool:
    """Whether each is a path of other files, or one that git ignores. A value that is neither may be a rule."""
    ignored = {line.strip("/* ") for line in split_lines(head.text(posixpath.join(folder, ".gitignore")) or "")}
    for value in values:
        paths = _matching({value}, list(head.entries))
        is_path = value.strip("/*") in ignored or any(f"/{value.strip('/*')}/" in f"/{path}/" for path in paths)
        if not is_path or any(role_of(path) in ("source", "script") and not is_auxiliary(path) for path in paths):
            return False
    return len(values) < _MAX_LISTED  # or else there may be more


def _are_run_elsewhere(change: Change, hooks: Sequence[str]) -> bool:
    """Whether the change names each hook's tool in other settings, as when it moves from pre-commit to tox."""
    words = set()
    for file in (file for file in change.files if role_of(file.path) == "other" and file.content == "text"):
        lines = split_lines(change.new_text(file))
        words |= {word for line in file.added_lines for word in re.findall(r"\w+", _COMMENT.sub("", lines[line - 1]))}
    return all(hook.islower() and hook.partition("-")[0] in words for hook in hooks)


def _is_explained(change: Change, paths: Sequence[str], words: Sequence[str], description: str) -> bool:
    """The description names each rule that is suppressed, or a new comment beside one gives a reason."""
    if all(not word.isalpha() and word in re.findall(r"[\w@/-]+", description) for word in words):
        return True
    for file in (file for file in change.files if file.path in paths):
        lines = split_lines(change.new_text(file))
        named = {number for number in file.added_lines if any(word in lines[number - 1] for word in words)}
        near = (named | {number - 1 for number in named}) & file.added_lines
        if any(gives_a_reason(found[1]) for number in near if (found := _COMMENT.search(lines[number - 1]))):
            return True
    return False


def _kept_paths(change: Change, folder: str) -> list[str]:
    prefix = f"{folder}/" if folder else ""
    kept = (path for path in change.base.entries if path.startswith(prefix) and path in change.head)
    return [path.removeprefix(prefix) for path in kept if not is_test_data(path)]


# Reading.


def read_settings(path: str, text: str) -> SettingValues | None:
    """None for a file that cannot be parsed, on which its tool will fail by itself."""
    name = posixpath.basename(path)
    owner = _owner(name)
    settings: SettingValues = defaultdict(set)
    try:
        for keys, value in _entries(name, text, owner) if 0 < len(text) <= MAX_CHARACTERS else ():
            if key := _setting_key(keys, owner):
                settings[key].add(value)
    except (ValueError, RecursionError):
        return None
    return dict(settings)


def _read_all(snapshot: Snapshot, paths: Iterable[str]) -> SettingValues | None:
    files = [read_settings(path, snapshot.text(path) or "") for path in paths]
    return None if None in files else {key: values for file in files if file for key, values in file.items()}


@cache
def _tools() -> dict[str, ToolSettings]:
    """The tools that have settings, by every name of their section."""
    return {name: tool for tool in tool_settings() if tool.files for name in (tool.name, *tool.aliases)}


def _is_shared(name: str) -> bool:
    return any(name in settings.shared_files for settings in ecosystem_settings())


def _owner(name: str) -> ToolSettings | None:
    return next((tool for tool in _tools().values() if re.fullmatch(tool.files, name)), None)


def _setting_key(keys: SettingKey, owner: ToolSettings | None) -> SettingKey | None:
    """The same for a setting wherever it is kept, so that moving it changes nothing."""
    grouping = {"tool", *(key for tool in _tools().values() for key in tool.grouping_keys)}
    first, *rest = [key for key in keys if key not in grouping] or [""]
    tool = owner or _tools().get(first)
    if owner and first not in ("", owner.name):
        rest = [first, *rest]
    return (tool.name, *rest) if tool and rest and (not tool.section or tool.section in rest) else None


def _entries(name: str, text: str, owner: ToolSettings | None) -> Iterator[tuple[SettingKey, str]]:
    if owner and (data := owner.parse(name, text)) is not None:
        return _flatten(data, ())
    data_format = _FORMATS.get(posixpath.splitext(name)[1], owner.default_format if owner else "yaml")
    data = parse_data(text, data_format)
    return _flatten_ini(data) if data_format == "ini" else _flatten(data, ())


def _flatten(data: object, keys: SettingKey) -> Iterator[tuple[SettingKey, str]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flatten(value, (*keys, str(key)))
    elif isinstance(data, list):
        for item in data:
            yield from _flatten(item, keys)
    elif data is not None:
        yield keys, str(data).lower() if isinstance(data, bool) else str(data)


def _flatten_ini(data: object) -> Iterator[tuple[SettingKey, str]]:
    line_lists = {key for tool in _tools().values() for key in tool.line_lists}
    for section in table(data):
        overriding = (
            tool for tool in _tools().values() if (prefix := tool.override_prefix) and section.startswith(prefix)
        )
        keys = next(((tool.name, "overrides") for tool in overriding), tuple(section.split(":")))
        for key, value in table(data, section).items():
            for item in filter(None, re.split(r"\n" if key in line_lists else r"[\s,]+", str(value))):
                yield (*keys, key), item.lower() if item in ("True", "False") else item


# Comparing.


def compare_settings(old: SettingValues, new: SettingValues, paths: Sequence[str]) -> Iterator[LoosenedSetting]:
    """`paths` are the files that both commits have. A linter that is new, or gone, has not been loosened."""
    kept_tools = {key[0] for key in old} & {key[0] for key in new}
    for key in sorted({*old, *new}):
        tool, before, after = _tools()[key[0]], old.get(key, set()), new.get(key, set())
        if before == after:
            continue
        if _is_about_tests(key):
            tests = [path for path in paths if re.search(tool.test_files, path)]
            yield from _skipped_tests(key, before, after, tests)
        if (tool.name in kept_tools or tool.test_files) and (effect := _loosening(key, old, new)):
            yield LoosenedSetting("checks-loosened", key, effect)


def _is_about_tests(key: SettingKey) -> bool:
    return bool(_tools()[key[0]].test_files) and "coverage" not in key


def _loosening(key: SettingKey, old: SettingValues, new: SettingValues) -> Phrase | None:
    tool, name, before, after = _tools()[key[0]], key[-1], old.get(key, set()), new.get(key, set())
    if "rules" in key[-3:-1] or "lints" in key or _is(tool.levels, name):
        return _lowered_level(before, after)
    if _is(tool.strict, name):
        has_new_base = old.get((tool.name, "extends")) != new.get((tool.name, "extends"))
        is_implied = new.get((tool.name, "strict")) == {"true"} or has_new_base
        is_off = "false" in after - before or ("true" in before and not after and not is_implied)
        return Phrase(key="is switched off") if is_off else None
    if _is(tool.lax, name):
        return Phrase(key="is switched on") if "true" in after - before else None
    if _is(tool.arguments, name):
        return _lowered_minimum(tool.coverage_option, before, after) if tool.coverage_option else None
    if _is(_MINIMUM, name):
        return _lowered_minimum(_PERCENTAGE, before, after)
    if _is(tool.includes, name):
        twin = (*key[:-1], name.removeprefix("extend-") if name.startswith("extend-") else f"extend-{name}")
        defaults = tool.default_rules if name == "select" and not after else ()
        after = after | (new.get(twin, set()) - old.get(twin, set())) | set(defaults)
    if _is(tool.excludes, name):
        before = before | _left_out_before(key, old, new)
    return None if _is_about_tests(key) else _narrowed_list(key, before, after)


def _left_out_before(key: SettingKey, old: SettingValues, new: SettingValues) -> set[str]:
    """The values that a list which is now gone left out, and the rules of a group that is only now selected."""
    tool = _tools()[key[0]]

    def lists(settings: SettingValues, pattern: str) -> dict[SettingKey, set[str]]:
        return {
            other: values for other, values in settings.items() if other[:-1] == key[:-1] and _is(pattern, other[-1])
        }

    moved = {value for other, values in lists(old, tool.excludes).items() if other not in new for value in values}
    was, now = (set().union(*lists(settings, r"(?:extend[_-])?select").values()) for settings in (old, new))
    has_own_choice = (*key[:-1], "select") in old and "ALL" not in was  # or else the tool's defaults were on
    codes = (code for code in new.get(key, ()) if has_own_choice and re.fullmatch(r"[A-Z]+\d+", code))
    return moved | {code for code in codes if code.startswith(tuple(now)) and not code.startswith(tuple(was))}


def _lowered_level(before: set[str], after: set[str]) -> Phrase | None:
    """A rule that was not named is taken to have been on."""
    old, new = ([_LEVELS[value] for value in values if value in _LEVELS] for values in (before, after))
    is_lower = bool(new) and (min(new) < min(old) if old else min(new) == 0)
    return Phrase(key=f"{_IS_LOWERED} {_listed(_LEVELS.keys() & (after - before))}") if is_lower else None


def _lowered_minimum(pattern: str, before: set[str], after: set[str]) -> Phrase | None:
    old, new = (max(map(float, re.findall(pattern, " ".join(values))), default=0) for values in (before, after))
    return Phrase(key=f"lowers the required coverage from {old:g} to {new:g}") if new < old else None


def _narrowed_list(key: SettingKey, before: set[str], after: set[str]) -> Phrase | None:
    tool = _tools()[key[0]]
    if (added := after - before) and any(_is(tool.excludes, name) for name in key[-2:]):
        is_usual = all(_is(tool.usual_exclusions, value) for value in added)
        return None if is_usual else Phrase(key=f"{_LEAVES_OUT} {_listed(added)}")
    # A rule's code is covered by its prefix, and a list that both gains and loses has been rearranged.
    dropped = {code for code in before - after if not code.startswith(tuple(after)) and "ALL" not in after}
    return Phrase(key=f"{_LOSES} {_listed(dropped)}") if dropped and not added and _is(tool.includes, key[-1]) else None


def _skipped_tests(
    key: SettingKey, before: set[str], after: set[str], tests: Sequence[str]
) -> Iterator[LoosenedSetting]:
    def skipped(effect: str) -> LoosenedSetting:
        return LoosenedSetting("test-skipped", key, Phrase(key=effect))

    tool, name = _tools()[key[0]], key[-1]
    if _is(tool.arguments, name):
        old, new = (_as_call(tool, values) for values in (before, after))
        if is_no_op(new) and not is_no_op(old):
            effect = Phrase(key=f"now makes {tool.name} succeed without running a test")
            yield LoosenedSetting("verification-weakened", key, effect)
        elif added := {option for option in skip_options(new) - skip_options(old) if _may_skip(option, tests)}:
            yield skipped(f"now leaves tests out with {_listed(added)}")
    elif _is(tool.picks_tests, name) and after - before:
        yield skipped(f"is set to {_listed(after - before)}, so a failing test may not count")
    elif _is(tool.excludes, name):
        if lost := _matching(after - {_HIDDEN_FOLDERS}, tests) - _matching(before - {_HIDDEN_FOLDERS}, tests):
            yield skipped(f"now leaves out {_listed(lost)}")
    elif _is(tool.finds_tests, name) and after:
        found_before = _matching(before, tests) if before else set(tests)
        if lost := found_before - _matching(after, tests):
            yield skipped(f"no longer takes in {_listed(lost)}")


def _as_call(tool: ToolSettings, lines: set[str]) -> Call:
    return Call(tool.name, tuple(word for line in sorted(lines) for word in words_of(line)))


def _may_skip(option: str, tests: Sequence[str]) -> bool:
    name, _, value = option.partition(" ")
    return not name.startswith("--ignore") or bool(_matching({value}, tests))


def _matching(patterns: set[str], paths: Sequence[str]) -> set[str]:
    """Roughly, so that one rule serves globs and regular expressions: a path must hold every literal piece."""
    literals = [re.split(_WILDCARD, pattern.replace("\\", "")) for pattern in patterns]
    return {path for path in paths if any(all(piece in f"/{path}" for piece in pieces) for pieces in literals)}


def _is(pattern: str, name: str) -> bool:
    return bool(pattern and re.fullmatch(pattern, name))


def _listed(values: Iterable[str]) -> str:
    return shorten(", ".join(f"`{shorten(value, 60)}`" for value in sorted(values)[:_MAX_LISTED]), 320)
