"""tox's settings, from INI or TOML, as one of its environments sees them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from jobs.ecosystems.python.tasks.common import MAX_TASKS, substitute
from jobs.ecosystems.task import UnreadableTaskError
from jobs.formats.data import Data, strings, table

_CONDITION = re.compile(r"((?:[\w.!-]|, *|\{[\w.!, -]*\})+):(?:\s+(.*))?")
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_MAX_LOOKUPS = 2_000
_OLD_NAMES = {"set_env": "setenv", "change_dir": "changedir", "env_list": "envlist"}


def env_names(text: str) -> list[str]:
    """`lint, py3{12,13}` and `py3{12-13}` as the names that they stand for."""
    listed = re.findall(r"(?:[^,\s{}]|\{[^{}]*\})+", text)
    return list(islice((name for pattern in listed for name in _expand(pattern)), MAX_TASKS))


def _expand(pattern: str) -> Iterator[str]:
    if not (found := _ALTERNATIVES.search(pattern)):
        yield pattern
        return
    for part in map(str.strip, found[1].split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", part)
        for value in map(str, range(int(span[1]), int(span[2]) + 1)) if span else (part,):
            yield from _expand(pattern[: found.start()] + value + pattern[found.end() :])


@dataclass
class ToxSettings:
    data: Data
    name: str = ""  # of the environment
    posargs: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)  # such as `toxinidir`, written without underscores
    lookups: int = 0

    def listed_envs(self) -> list[str]:
        """Those that a bare `tox` runs."""
        raise NotImplementedError

    def defined_envs(self) -> list[str]:
        raise NotImplementedError

    def envs_by_python(self) -> dict[str, list[str]]:
        """The table of tox-gh or tox-gh-actions."""
        raise NotImplementedError

    def lines(self, key: str) -> list[str]:
        raise NotImplementedError

    def commands(self, key: str) -> list[list[str]]:
        raise NotImplementedError

    def set_env(self) -> dict[str, str]:
        raise NotImplementedError

    def _count_lookup(self) -> None:
        self.lookups += 1
        if self.lookups > _MAX_LOOKUPS:
            raise UnreadableTaskError("its settings refer to each other too often to follow")

    def _field(self, text: str) -> str | None:
        self._count_lookup()
        kind, _, rest = text.partition(":")
        if text in ("/", ":"):
            return text
        if kind == "posargs":
            return shlex.join(self.posargs) or rest
        if kind == "env":
            name, _, default = rest.partition(":")
            return self.variables.get(name, default)
        if kind == "tty":
            return rest.partition(":")[2]
        if (plain := text.replace("_", "")) in self.fields:
            return self.fields[plain]
        if re.fullmatch(r"[a-z_]{3,}", text):
            raise UnreadableTaskError(f"only tox knows the value of {{{text}}}")
        return None


class IniSettings(ToxSettings):
    def listed_envs(self) -> list[str]:
        return env_names("\n".join(self._lines_in(("tox", "tox:tox"), "env_list", fill=False)))

    def defined_envs(self) -> list[str]:
        return [name for title in self.data if title.startswith("testenv:") for name in env_names(title[8:])]

    def envs_by_python(self) -> dict[str, list[str]]:
        rows = (re.split("[:=]", line, maxsplit=1) for line in self._raw(("gh", "gh-actions"), "python").split("\n"))
        return {row[0].strip(): env_names(row[1]) for row in rows if len(row) == 2}

    def lines(self, key: str) -> list[str]:
        own = [title for title in self.data if title.startswith("testenv:") and self.name in env_names(title[8:])]
        return self._lines_in((*own, *env_names(self._raw(own, "base")), "testenv"), key)

    def commands(self, key: str) -> list[list[str]]:
        lines = [re.sub(r"(?<!\S)\[\](?!\S)", lambda _: shlex.join(self.posargs), line) for line in self.lines(key)]
        try:
            return list(map(shlex.split, lines))
        except ValueError:
            raise UnreadableTaskError("one of its commands has an unclosed quote") from None

    def set_env(self) -> dict[str, str]:
        pairs = (line.partition("=") for line in self.lines("set_env"))
        return {name.strip(): value.strip() for name, equals, value in pairs if equals}

    def _raw(self, titles: Sequence[str], key: str) -> str:
        values = (table(self.data, title).get(name) for title in titles for name in (key, _OLD_NAMES.get(key, key)))
        return next((value for value in values if isinstance(value, str)), "")

    def _lines_in(self, titles: Sequence[str], key: str, *, fill: bool = True) -> list[str]:
        """From the first section that sets the key for this environment. An empty value is one too."""
        for title in titles:
            raw = self._raw((title,), key)
            text = "\n".join(self._for_this_env(raw)).replace("\\\n", " ")
            if text or (not raw and key in table(self.data, title)):
                text = substitute(text, self._field).replace("\\{", "{").replace("\\}", "}") if fill else text
                return [line.strip() for line in text.split("\n") if line.strip()]
        return []

    def _for_this_env(self, text: str) -> Iterator[str]:
        is_continued = is_dropped = False
        for line in filter(None, map(str.strip, text.split("\n"))):
            found = _CONDITION.fullmatch(line)
            if self._matches(found[1]) if found else not is_dropped:
                yield (found[2] or "") if found else line
                is_continued, is_dropped = line.endswith("\\"), False
            else:
                is_dropped = line.endswith("\\") and not is_continued

    def _matches(self, condition: str) -> bool:
        factors = {*self.name.split("-"), "linux"}
        return any(
            all((factor.lstrip("!") in factors) != factor.startswith("!") for factor in alternative.split("-"))
            for alternative in env_names(condition)
        )

    def _field(self, text: str) -> str | None:
        if reference := re.fullmatch(r"\[([^\]]+)\]([\w-]+)", text):
            self._count_lookup()
            inherited = ("testenv",) if reference[1].startswith("testenv:") else ()
            return "\n".join(self._lines_in((reference[1], *inherited), reference[2].lower()))
        return super()._field(text)


class TomlSettings(ToxSettings):
    def listed_envs(self) -> list[str]:
        return strings(self.data.get("env_list") or self.data.get("envlist"))

    def defined_envs(self) -> list[str]:
        return list(table(self.data, "env"))

    def envs_by_python(self) -> dict[str, list[str]]:
        return {version: strings(names) for version, names in table(self.data, "gh", "python").items()}

    def lines(self, key: str) -> list[str]:
        value = self._setting(self.name, key)
        return [value] if isinstance(value, str) else strings(value)

    def commands(self, key: str) -> list[list[str]]:
        value = self._setting(self.name, key)
        return [strings(command) for command in value] if isinstance(value, list) else []

    def set_env(self) -> dict[str, str]:
        value = self._setting(self.name, "set_env")
        parts = value if isinstance(value, list) else [value]
        return {name: text for part in parts for name, text in table(part).items() if isinstance(text, str)}

    def _setting(self, env: str, key: str) -> object:
        sections = (table(self.data, "env", env), table(self.data, "env_run_base"))
        names = (key, _OLD_NAMES.get(key, key))
        return self._fill(next((section[name] for section in sections for name in names if name in section), None))

    def _fill(self, value: object) -> object:
        if isinstance(value, str):
            return substitute(value, self._field)
        if isinstance(value, list):
            return [item for part in value for item in self._items(part)]
        if isinstance(value, dict):
            return self._replace(value) if "replace" in value else {key: self._fill(value[key]) for key in value}
        return value

    def _items(self, part: object) -> Sequence[object]:
        filled = self._fill(part)
        if isinstance(part, str) and part.startswith("{posargs"):
            return self.posargs or str(filled).split()
        return filled if isinstance(filled, list) and table(part).get("extend") else [filled]

    def _replace(self, how: Data) -> object:
        self._count_lookup()
        match how:
            case {"replace": "posargs"}:
                return list(self.posargs) or self._fill(how.get("default", []))
            case {"replace": "env", "name": str(name)}:
                return self.variables.get(name) or self._fill(how.get("default", ""))
            case {"replace": "ref", "env": str(env), "key": str(key)}:
                return self._setting(env, key)
            case {"replace": "ref", "of": [*path, str(key)]}:
                keys = strings(path)
                return self._fill(table(self.data, *(keys[2:] if keys[:2] == ["tool", "tox"] else keys)).get(key))
        raise UnreadableTaskError(f"only tox can work out its `{how['replace']}` replacement")
