"""What a single call is for, and whether a review may run it, from what all ecosystems and test runners know."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from jobs.ecosystems.registry import ecosystems
from jobs.ecosystems.tool import Kind, SkipReason, Tool
from jobs.formats.shell import Call
from jobs.runners.registry import RUNNERS

# What belongs to no ecosystem, or is a custom of many tools.
_SKIPPED_COMMANDS = {
    SkipReason.REWRITES: ("git commit", "sed -i"),
    SkipReason.PUBLISHES: (
        *("git push", "gh", "vercel", "netlify", "wrangler deploy", "firebase deploy"),
        *("kubectl", "terraform", "aws", "gcloud", "ssh", "scp"),
    ),
    SkipReason.DOWNLOADS: ("curl", "wget", "apt-get", "brew", "sudo"),
    SkipReason.NEEDS_SERVICES: ("docker", "docker-compose", "podman"),
    SkipReason.NOT_INSTALLED: ("shellcheck", "actionlint", "hadolint", "just", "task", "mise"),
}
_INERT_PROGRAMS = (
    *("", "echo", "printf", "exit", "true", "false", ":", "set", "cd", "export", "source", "."),
    *("fi", "done", "}", "[", "[[", "test", "mkdir", "rm", "rimraf"),
)
_CHECK_ONLY_OPTIONS = ("--check", "--check-only", "--diff", "-c")
_REWRITE_OPTIONS = ("--fix", "--write", "--in-place", "--update", "--update-snapshots", "--bless", "--accept")
_WAIT_OPTIONS = ("--watch", "--open")
_SELECT_OPTIONS = ("-k", "-t", "-g", "--grep")
_IDLE_OPTIONS = ("--help", "-h", "--version", "--list", "--init")
_SWITCH = re.compile(r"-[vqxs]+|--(?:verbose|quiet|run|coverage|check|strict|all[\w-]*|no-.*)")
_SUBCOMMANDS = ("test", "run", "discover", "check", "format", "lint", "ci", "build")

_KINDS_BY_NAME: dict[Kind, str] = {
    "test": r"(?:run ?|unit ?)?(?:tests?{})\b|(?:unit|spec)$",
    "check": r"(?:lint|check|type ?check|types|verify|validate|ci{})\b|(?:format|fmt) check$",
    "build": r"(?:build|compile{})$",
}
_SKIPPED_NAMES = {
    SkipReason.REWRITES: re.compile(r"(?<!no )\bfix\b|^(?:format|fmt)$"),
    SkipReason.NEVER_ENDS: re.compile(r"(?<!no )\bwatch\b|^(?:dev|start|serve)\b"),
    SkipReason.PUBLISHES: re.compile(r"^(?:deploy|publish|release)\b"),
}
_SPECIAL_SUITE = re.compile(r"(?<!not )(?<!no )\b(?:e2e|integration|browser|live|smoke|docker|bench\w*|perf|manual)\b")


@cache
def known_tools() -> dict[str, Tool]:
    runners = (runner.tool for runner in RUNNERS.values() if runner.tool)
    others = (tool._replace(ecosystem=ecosystem.name) for ecosystem in ecosystems() for tool in ecosystem.tools)
    return {tool.name: tool for tool in (*runners, *others)}


@lru_cache(maxsize=1024)
def tool_of(call: Call) -> Tool | None:
    return next((tool for tool in known_tools().values() if _is_any(call, (tool.name, *tool.aliases))), None)


def is_inert(call: Call) -> bool:
    """Whether it neither checks nor harms anything."""
    return call.program in _INERT_PROGRAMS


def skip_reason(call: Call) -> SkipReason | None:
    """Why no review may run this, wherever it stands."""
    if is_inert(call):
        return None
    for listed in (*(ecosystem.skipped_commands for ecosystem in ecosystems()), _SKIPPED_COMMANDS):
        if reason := next((reason for reason, commands in listed.items() if _is_any(call, commands)), None):
            return reason
    if _rewrites(call):
        return SkipReason.REWRITES
    waiting = _options(call, _WAIT_OPTIONS, lambda tool: tool.wait_options)
    if call.has(*waiting) and call.value_of(*waiting) != "false":
        return SkipReason.NEVER_ENDS
    return SkipReason.DOWNLOADS if _downloads(call) else None


def is_only_an_example(call: Call) -> bool:
    """Whether its options pick out single tests, or make it check nothing."""
    tool = tool_of(call)
    if call.has(*_options(call, _IDLE_OPTIONS, lambda tool: tool.idle_options)):
        return True
    if tool and tool.subcommands:
        # What follows `run` is the name of a single hook.
        subcommand, *rest = call.operands or [""]
        return subcommand not in tool.subcommands or (subcommand == "run" and bool(rest))
    if tool and tool.kind != "test":
        return False
    selects = call.has(*_options(call, _SELECT_OPTIONS, lambda tool: tool.select_options))
    keyword, marker = call.value_of("-k") or "", call.value_of("-m")
    return (selects and not keyword.startswith("not ")) or bool(marker and not marker.startswith("not "))


def path_arguments(call: Call) -> list[str]:
    """The arguments that are neither a subcommand nor, as far as can be told, an option's value."""
    switches = _options(call, (), lambda tool: tool.switches)
    subcommands = {*_SUBCOMMANDS, *(word for name in known_tools() for word in name.split()[1:])}
    paths = []
    for before, word in zip(("", *call.arguments), call.arguments, strict=False):
        takes_no_value = before in ("--", *switches) or "=" in before or _SWITCH.fullmatch(before)
        is_value = before.startswith("-") and not takes_no_value
        if not (is_value or word.startswith("-") or word in subcommands):
            paths.append(word)
    return paths


def kind_by_name(name: str) -> Kind | None:
    """What a script or a make target of this name is for."""
    for kind, pattern in _KINDS_BY_NAME.items():
        own = "".join(f"|{word}" for ecosystem in ecosystems() for word in ecosystem.script_names.get(kind, ()))
        if re.match(pattern.format(own), _spaced(name)):
            return kind
    return None


def skip_reason_by_name(name: str) -> SkipReason | None:
    return next((reason for reason, pattern in _SKIPPED_NAMES.items() if pattern.search(_spaced(name))), None)


def is_special_suite(text: str) -> bool:
    return bool(_SPECIAL_SUITE.search(_spaced(text)))


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower()).strip()


def _is_any(call: Call, commands: Iterable[str]) -> bool:
    return any(_is_command(call, *command.split()) for command in commands if command.startswith(call.program))


def _is_command(call: Call, program: str, *words: str) -> bool:
    """The words are either the call's first operands, or an option."""
    is_option = bool(words) and words[0].startswith("-")
    return call.program == program and (call.has(*words) if is_option else tuple(call.operands[: len(words)]) == words)


def _options(call: Call, general: Iterable[str], options_of: Callable[[Tool], Iterable[str]]) -> set[str]:
    """The general options, those of the call's own tool, and every tool's long ones, which a wrapper may pass on."""
    own = tool_of(call)
    tools = known_tools().values()
    options = {option for tool in tools for option in options_of(tool) if tool is own or len(option) > 2}
    return options.union(general).difference(own.unrelated_options if own else ())


def _rewrites(call: Call) -> bool:
    if any(_is_any(call, ecosystem.formatters) for ecosystem in ecosystems()):
        return not call.has(*_CHECK_ONLY_OPTIONS)
    return call.has(*_options(call, _REWRITE_OPTIONS, lambda tool: tool.rewrite_options))


def _downloads(call: Call) -> bool:
    """As it does with `tool@version`, `run tool@version` or `+toolchain`."""
    arguments = " ".join(call.arguments)
    names_version = re.match(r"[\w.-]+@", call.program) or re.match(r"run \S+@|\+", arguments)
    fetching = tuple(option for ecosystem in ecosystems() for option in ecosystem.download_options)
    return bool(names_version) or any(option.startswith(fetching) for option in call.launcher_options)
