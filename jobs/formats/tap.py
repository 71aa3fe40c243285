"""The Test Anything Protocol, versions 12 to 14, among whatever else a command prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from config.text import plural, split_lines

_INDENT = 4
_MAX_DEPTH = 30
_MAX_LINE_CHARACTERS = 1000
_MAX_MESSAGE_LINES = 40

_VERSION = re.compile(r"TAP version 1[2-4]")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: *#.*)?")
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9}))?(?: +-)?( .*)?")
_DIRECTIVE = re.compile(r" # *(?:(skip|todo)|time=).*", re.IGNORECASE)
_HEADING = re.compile(r"# (?!Subtest\b)(SKIP |TODO )?(.+)")
_PROVE_FILE = re.compile(r"(?:\[[\d:]+\] )?(\S+) \.{2,}")

Status = Literal["passed", "skipped", "failed"]


class TapTest(NamedTuple):
    name: tuple[str, ...]  # outermost first; empty where a stream failed as a whole
    status: Status
    message: str = ""


@dataclass
class _Point:
    name: tuple[str, ...]
    status: Status
    details: list[str] = field(default_factory=list)
    children: "_Stream | None" = None


@dataclass
class _Stream:
    """The lines of one test program, or of one subtest."""

    file: str = ""
    has_version: bool = False
    plan: int | None = None
    first_number: int | None = None
    points: list[_Point] = field(default_factory=list)
    bail_out: str = ""
    # tape names a test in a comment, and its points are only that test's assertions.
    heading: str = ""
    skipped_headings: list[str] = field(default_factory=list)

    @property
    def problem(self) -> str:
        if self.bail_out or self.plan == len(self.points):
            return self.bail_out
        if self.plan is None:
            return "The TAP output ends without a plan."
        return f"The TAP output plans {plural(self.plan, 'test')}, and has {len(self.points)}."

    def tests(self, outer: tuple[str, ...]) -> Iterator[TapTest]:
        for point in self.points:
            name, inner = (*outer, *point.name), list(point.children.tests(()) if point.children else ())
            for test in inner:
                status = "skipped" if point.status == "skipped" else test.status
                yield TapTest((*name, *test.name), status, test.message)
            if not inner or (point.status == "failed" and not any(test.status == "failed" for test in inner)):
                yield TapTest(name, point.status, "\n".join(point.details))
        yield from (TapTest((*outer, heading), "skipped") for heading in self.skipped_headings)
        if self.heading and self.plan is None:
            yield TapTest((*outer, self.heading), "failed", "The output ends in the middle of this test.")
        if self.problem:
            yield TapTest(outer, "failed", self.problem)


def parse_tap(output: str) -> list[TapTest]:
    """Empty unless the output really is TAP: it has a version or a plan, and tests that count from 1."""
    reader = _Reader()
    for line in split_lines(output.removeprefix("\ufeff")):
        reader.read(line[:_MAX_LINE_CHARACTERS].rstrip())
    streams = [stream for stream in reader.streams if stream.has_version or stream.plan or stream.first_number]
    is_tap = any(stream.points or stream.heading for stream in streams if stream.has_version or stream.plan)
    if not is_tap or (streams[0].first_number or 1) > 1:  # the start of a long output is not kept
        return []
    return [test for stream in streams for test in stream.tests((stream.file,) if stream.file else ())]


class _Reader:
    def __init__(self) -> None:
        self.streams = [_Stream()]
        self._subtests: list[_Stream] = []  # those that are open, outermost first
        self._last: _Point | None = None
        self._yaml_indent: int | None = None

    def read(self, line: str) -> None:
        text = line.lstrip(" ")
        indent = len(line) - len(text)
        if self._read_yaml(text, indent):
            return
        depth, is_misaligned = divmod(indent, _INDENT)
        if is_misaligned or depth > _MAX_DEPTH:
            return
        if point := _POINT.fullmatch(text):
            self._read_point(point, depth)
        elif plan := _PLAN.fullmatch(text):
            if not depth and self.streams[-1].plan is not None:
                self._start()
            self._at(depth).plan = int(plan[1])
        elif text.lower().startswith("bail out!"):
            self.streams[-1].bail_out = text
        elif text.startswith("#"):
            self._read_comment(text, depth)
        elif not depth:
            self._read_start(text)

    def _read_start(self, text: str) -> None:
        if header := _PROVE_FILE.fullmatch(text):
            self._start().file = header[1]
        elif _VERSION.fullmatch(text):
            stream = self.streams[-1]
            is_unused = not (stream.points or stream.has_version) and stream.plan is None
            (stream if is_unused else self._start()).has_version = True

    def _read_yaml(self, text: str, indent: int) -> bool:
        if self._yaml_indent is None:
            self._yaml_indent = indent if text == "---" and indent and self._last else None
            return self._yaml_indent is not None
        is_inside = not text or indent >= self._yaml_indent
        if not is_inside or (text == "..." and indent == self._yaml_indent):
            self._yaml_indent = None
        else:
            self._add_detail(text)
        return is_inside

    def _read_comment(self, text: str, depth: int) -> None:
        stream, heading = self.streams[-1], _HEADING.fullmatch(text)
        has_headings = stream.heading or stream.skipped_headings or (stream.has_version and not stream.points)
        if not heading or depth or self._subtests or stream.plan is not None or not has_headings:
            self._add_detail(text.lstrip("# "))
        elif heading[1] == "SKIP ":
            stream.skipped_headings.append(heading[2])
        else:
            stream.heading = heading[2]

    def _read_point(self, found: re.Match[str], depth: int) -> None:
        failed, number, text = bool(found[1]), int(found[2]) if found[2] else None, found[3] or ""
        top = self.streams[-1]
        if not depth and number is None and not failed and top.plan is not None and len(top.points) >= top.plan:
            return  # a harness's own "ok", after the stream's end
        if not depth and number == 1 and top.points:
            self._start()
        stream = self._at(depth)
        directive = _DIRECTIVE.search(text)
        title = re.sub(r"\\([\\#])", r"\1", _DIRECTIVE.sub("", text)).strip()
        status: Status = "skipped" if directive and directive[1] else "failed" if failed else "passed"
        self._last = _Point(tuple(title.split(" \u203a ")) if title else (str(len(stream.points) + 1),), status)
        if len(self._subtests) > depth:
            self._last.children, stream.heading = self._subtests[depth], ""
            del self._subtests[depth:]
        if stream.heading:
            self._last.name, self._last.details = (stream.heading,), [title] * failed
        stream.first_number = stream.first_number if stream.points else number
        stream.points.append(self._last)

    def _add_detail(self, text: str) -> None:
        if self._last and self._last.status == "failed" and len(self._last.details) < _MAX_MESSAGE_LINES:
            self._last.details.append(text)

    def _at(self, depth: int) -> _Stream:
        self._subtests += [_Stream() for _ in range(depth - len(self._subtests))]
        return self._subtests[depth - 1] if depth else self.streams[-1]

    def _start(self) -> _Stream:
        self.streams.append(_Stream())
        self._subtests, self._last = [], None
        return self.streams[-1]
