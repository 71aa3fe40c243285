"""What is known of a runtime whose version a project can choose: where it says so, and where to get that version."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from jobs.contracts.requirements import RuntimeRequirement
from jobs.ecosystems.files import ProjectFiles, join, upwards

Version = tuple[int, ...]

NEWEST = 999  # stands for the newest of a version's later numbers

_MAX_CHARACTERS = 200
_NUMBERS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){0,2}"
_PLAIN = re.compile(rf"v?({_NUMBERS})(?:\.[x*]){{0,2}}")
_SHARED_VERSION_FILE = ".tool-versions"


class VersionRange(NamedTuple):
    admits: Callable[[Version], bool]  # takes all three numbers
    bounds: tuple[Version, ...]  # the versions that it names, each with as many numbers as it gives
    floats: bool = False  # it stands for whatever is newest, so it rules no version out

    @classmethod
    def starting_with(cls, start: Version) -> "VersionRange":
        return cls(lambda version: version[: len(start)] == start, (start,))


class Fetcher(NamedTuple):
    """A tool that installs `{version}`, which is only digits and dots, into `{folder}`."""

    command: str
    programs: str = "bin"  # a glob for where they end up in the folder


class Runtime:
    name: str  # its key in the policy's `runtimes`
    title: str
    program: str  # prints its version for `--version`
    series_length: int  # how many of a version's numbers tell one release line from another
    conda_package: str
    companions: tuple[str, ...] = ()  # programs beside it that belong to its version, with `{series}`
    version_files: tuple[str, ...] = ()
    plugin_names: tuple[str, ...] = ()  # in `.tool-versions`, and among asdf's and mise's installations
    program_patterns: tuple[str, ...] = ()  # globs for its other names in a folder on the PATH
    installations: tuple[tuple[str, str, str], ...] = ()  # a manager's variable, its default, and a glob below that
    fetchers: tuple[Fetcher, ...] = ()  # besides those that fetch any runtime
    variables: ClassVar[Mapping[str, str]] = {}  # with `{version}`, for tools that would else choose on their own

    def read_range(self, text: str) -> VersionRange | None:
        """What is not a plain version. `text` is short, and in lower case."""
        raise NotImplementedError

    def manifest_requirement(self, files: ProjectFiles, folder: str) -> RuntimeRequirement | None:
        """The versions to which a manifest in this very folder limits its project."""
        raise NotImplementedError

    def range_of(self, text: str) -> VersionRange | None:
        """None for what names no version of this runtime, such as `system` or another implementation."""
        text = text.strip().lower()
        if not text or len(text) > _MAX_CHARACTERS:
            return None
        plain = _PLAIN.fullmatch(text)
        return VersionRange.starting_with(versions_in(plain[1])[0]) if plain else self.read_range(text)

    def ranges_of(self, requirement: RuntimeRequirement) -> list[VersionRange]:
        return [found for found in map(self.range_of, requirement.versions) if found]

    def required_in(self, files: ProjectFiles, folder: str) -> RuntimeRequirement | None:
        return next(filter(None, (self.manifest_requirement(files, above) for above in upwards(folder))), None)

    def pinned_in(self, files: ProjectFiles, folder: str) -> RuntimeRequirement | None:
        """By the nearest version file."""
        for path in (join(above, name) for above in upwards(folder) for name in self._version_file_names):
            lines = [words for line in files.text(path).splitlines() if (words := line.partition("#")[0].split())]
            if path.endswith(_SHARED_VERSION_FILE):
                versions = [word for tool, *words in lines if tool.lower() in self.plugin_names for word in words]
            else:
                versions = [" ".join(words) for words in lines]
            if versions:
                return RuntimeRequirement(self.name, tuple(versions[:10]), path)
        return None

    @property
    def _version_file_names(self) -> tuple[str, ...]:
        return (*self.version_files, _SHARED_VERSION_FILE)

    def candidates(self, ranges: Sequence[VersionRange]) -> list[Version]:
        """Starts of versions whose newest release all the ranges admit, the shortest first. Some may not exist."""
        starts = sorted(dict.fromkeys(self._near_bounds(ranges)), key=len)
        return [start for start in starts if all(found.admits(padded(start, NEWEST)) for found in ranges)]

    def lowest(self, requirement: RuntimeRequirement) -> Version:
        """The lowest version that it admits."""
        ranges = self.ranges_of(requirement)
        tried = (padded(start, 0) for start in ((), *self._near_bounds(ranges)))
        return min((version for version in tried if any(found.admits(version) for found in ranges)), default=())

    def _near_bounds(self, ranges: Sequence[VersionRange]) -> Iterator[Version]:
        """A range begins and ends at or next to the versions that it names."""
        for bound in (bound for found in ranges for bound in found.bounds):
            for length in range(min(self.series_length, len(bound)), len(bound) + 1):
                *start, last = bound[:length]
                yield from ((*start, number) for number in (last, last + 1, last - 1) if number >= 0)


def versions_in(text: str) -> tuple[Version, ...]:
    return tuple(tuple(map(int, found.split("."))) for found in re.findall(_NUMBERS, text))


def padded(start: Version, number: int) -> Version:
    return (*start, number, number, number)[:3]


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
