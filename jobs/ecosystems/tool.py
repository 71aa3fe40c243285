"""The programs that projects test, check and build with, and the settings, options and variables that weaken them."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

from jobs.ecosystems.files import is_within
from jobs.formats.data import DataFormat
from jobs.formats.shell import Call

Kind = Literal["test", "check", "build"]

# Names of settings that mean the same for every tool. A tool's own names extend them.
STRICT = r"strict\w*|(?:disallow|warn|check)_\w+|branch|recommended|enabled"
LAX = r"ignore_errors|allow_\w+"
LEVELS = r"report.*"
EXCLUDES = r"(?:extend[_-])?(?:ignores?|exclude|per[_-]file[_-]ignores)|omit|disable|skip|\w*[iI]gnorePatterns"
INCLUDES = r"(?:extend[_-])?select|enable|files|include"

_PICKING_OPTIONS = ("-k", "-m", "--grep", "--testNamePattern")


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
    kind: Kind = "check"
    ecosystem: str = ""  # filled in for the tools that an ecosystem lists
    aliases: tuple[str, ...] = ()
    rewrite_options: tuple[str, ...] = ()
    dry_run_options: tuple[str, ...] = ()  # if any, it rewrites files unless it is given one
    wait_options: tuple[str, ...] = ()
    select_options: tuple[str, ...] = ()  # these pick out single tests
    idle_options: tuple[str, ...] = ()  # with these it checks nothing
    check_options: tuple[str, ...] = ()  # with these a test runner checks something else, and runs no test
    switches: tuple[str, ...] = ()  # these take no value, so the next word is a path
    unrelated_options: tuple[str, ...] = ()  # these do not mean here what they mean for most tools
    subcommands: tuple[str, ...] = ()  # if any, it checks only with one of these
    also_builds: bool = False  # a checker whose output the tests may load
    reads_code: bool = True  # false for a checker of manifests, which covers no source file
    compared_by_operands: bool = False  # two runs do the same work only if their operands are the same
    takes_paths: bool = True  # false where its operands are goals, or folders that it makes


ToolLookup = Callable[[Call], Tool | None]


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
        if (self.folder, self.tool) != (other.folder, other.tool) or (self.kind == "check" and other.kind == "test"):
            return False
        if self.known and not self.known.takes_paths:
            return _work(self.call) == _work(other.call)
        if not self.known or self.known.compared_by_operands:
            return self.call.operands == other.call.operands
        mine, theirs = self.targets or {self.folder}, other.targets or {other.folder}
        is_wider = all(any(is_within(path, folder) for folder in mine) for path in theirs)
        picked = [call.values_of(*_PICKING_OPTIONS) if self.kind == "test" else [] for call in (self.call, other.call)]
        is_wider = is_wider and picked[0] in ([], picked[1])
        return is_wider and _breadth(self.call, self.known) >= _breadth(other.call, self.known)


def _work(call: Call) -> set[str]:
    """A build tool's goals and definitions."""
    return {*call.operands, *(word for word in call.arguments if word.startswith(("-D", "-P")))}


def _breadth(call: Call, tool: Tool) -> int:
    narrowing = {"--lib", "--doc", "--bins", "-p", "--package", "--project"}.difference(tool.unrelated_options)
    return call.has("--workspace", "--all") - call.has(*narrowing)


class ScriptBody(NamedTuple):
    """Shell code that a command runs. Its name, if any, hints at what the unknown programs in it are for."""

    name: str
    folder: str
    lines: Sequence[str]


class MissingScriptError(Exception):
    """A command names a script or a target that is not there."""


class ToolSettings(NamedTuple):
    """What the tampering check compares. A field of type `str` is a regular expression, unless its comment differs."""

    name: str  # in messages, and of its section in a shared file
    aliases: tuple[str, ...] = ()  # other names of that section

    files: str = ""  # the names of its own settings files
    default_format: DataFormat = "yaml"  # of a file whose suffix does not tell
    parse: Callable[[str, str], object | None] = lambda name, text: None  # for files in a format of its own
    may_be_among_tests: bool = False  # whether such a file counts in a folder of tests too, where most are fixtures
    section: str = ""  # a key: in its own files, only the settings under it count
    grouping_keys: tuple[str, ...] = ()  # a setting means the same under these as beside them
    override_prefix: str = ""  # plain text: how the INI sections for single modules begin
    line_lists: tuple[str, ...] = ()  # INI settings whose items are lines, not words

    # The names of its settings.
    strict: str = STRICT  # stricter when true
    lax: str = LAX  # laxer when true
    levels: str = LEVELS  # such as off, warn or error
    excludes: str = EXCLUDES
    includes: str = INCLUDES
    usual_exclusions: str = ""  # values of `excludes` that hide nothing worth checking
    default_rules: tuple[str, ...] = ()  # what it checks where `select` is not set
    layout_rules: str = ""  # the rules that a formatter takes over

    # Only for a test runner.
    test_files: str = ""  # the paths that it collects by default
    test_helpers: str = ""  # paths of its own among those of the tests, which hold no test
    finds_tests: str = ""  # settings that replace that default
    picks_tests: str = ""  # settings with which a failing test may not count
    arguments: str = ""  # the setting that holds command-line arguments
    coverage_option: str = ""  # among those, the required coverage, as the only group

    # These options count for every command, since wrapper scripts pass them on.
    skip_options: tuple[str, ...] = ()  # they leave tests out, or accept whatever the tests produce
    no_op_options: tuple[str, ...] = ()  # with one of them it cannot fail
    no_op_subcommands: tuple[str, ...] = ()
    stand_in: str = ""  # the path of a file in the repository that would be started in its place
    variables: Mapping[str, str] = {}  # environment variables, and the values, that change what it runs


class NoOpSetting(NamedTuple):
    """A line in a file with which a package manager runs no script."""

    file_suffix: str
    line: str  # a regular expression
    issue: str  # part of the finding's id


class EcosystemSettings(NamedTuple):
    tools: tuple[ToolSettings, ...] = ()  # test runners bring their own
    shared_files: tuple[str, ...] = ()  # these have a section for each tool
    no_op_settings: tuple[NoOpSetting, ...] = ()
    no_op_code: str = ""  # a regular expression for a comment or a statement that checks nothing
    code_options: tuple[str, ...] = ()  # with these an interpreter runs the next word as code
    check_drivers: tuple[str, ...] = ()  # programs that run checks which we cannot follow
    editing_subcommands: tuple[str, ...] = ()  # a package manager's, which rewrite the manifest


OF_ANY_ECOSYSTEM = (
    ToolSettings("codecov", files=r"\.?codecov\.ya?ml", lax=f"{LAX}|informational"),
    ToolSettings("pre-commit", files=r"\.pre-commit-config\.yaml", strict="", includes="id", variables={"SKIP": ""}),
    ToolSettings("make", variables={"MAKEFLAGS": ""}),
    ToolSettings("shell", variables=dict.fromkeys(("PATH", "BASH_ENV", "LD_PRELOAD"), "")),
)
