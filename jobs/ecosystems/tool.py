"""The programs that projects test, check and build with."""

from enum import StrEnum
from typing import Literal, NamedTuple

from jobs.ecosystems.files import is_within
from jobs.formats.shell import Call

Kind = Literal["test", "check", "build"]


class SkipReason(StrEnum):
    """Why a review does not run a command that it found."""

    REWRITES = "it rewrites files"
    NEVER_ENDS = "it does not end by itself"
    PUBLISHES = "it publishes or deploys"
    DOWNLOADS = "it needs the network"
    NEEDS_SERVICES = "it needs a browser or a service"
    NOT_INSTALLED = "setup cannot install its tool"
    MISSING = "it names a script or target that is not there"
    TOO_DEEP = "its scripts nest too deep to follow"


class Tool(NamedTuple):
    """A known program. Its long options count for every command, since wrapper scripts pass them on."""

    name: str  # the program, with the subcommand or option that selects it
    kind: Kind
    ecosystem: str
    aliases: tuple[str, ...] = ()
    rewrite_options: tuple[str, ...] = ()
    wait_options: tuple[str, ...] = ()
    select_options: tuple[str, ...] = ()  # these pick out single tests
    idle_options: tuple[str, ...] = ()  # with these it checks nothing
    switches: tuple[str, ...] = ()  # these take no value, so the next word is a path
    unrelated_options: tuple[str, ...] = ()  # these do not mean here what they mean for most tools
    subcommands: tuple[str, ...] = ()  # if any, it checks only with one of these
    compared_by_operands: bool = False  # two runs do the same work only if their operands are the same


class ToolCall(NamedTuple):
    """A program that a command comes down to."""

    folder: str
    tool: str
    kind: Kind | None  # the known tool's, or what the name of the script around it suggests
    call: Call
    targets: frozenset[str] = frozenset()  # the repository's paths among its arguments
    known: Tool | None = None

    def covers(self, other: "ToolCall") -> bool:
        """Whether, with this one run, the other would show nothing new."""
        if (self.folder, self.tool) != (other.folder, other.tool):
            return False
        if not self.known or self.known.compared_by_operands:
            return self.call.operands == other.call.operands
        mine, theirs = self.targets or {self.folder}, other.targets or {other.folder}
        is_wider = all(any(is_within(path, folder) for folder in mine) for path in theirs)
        return is_wider and _breadth(self.call, self.known) >= _breadth(other.call, self.known)


def _breadth(call: Call, tool: Tool) -> int:
    narrowing = {"--lib", "--doc", "--bins", "-p", "--package", "--project"}.difference(tool.unrelated_options)
    return call.has("--workspace", "--all") - call.has(*narrowing)
