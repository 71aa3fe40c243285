"""What all ecosystems and test runners know about weakening their tools."""

import re
from functools import cache

from jobs.ecosystems.registry import ecosystems
from jobs.ecosystems.tool import OF_ANY_ECOSYSTEM, EcosystemSettings, ToolSettings
from jobs.formats.shell import Call
from jobs.runners.registry import RUNNERS

_NO_OP_PROGRAMS = ("sleep", "ls", "cat", "pwd", "date", "touch", "/bin/true", "/usr/bin/true", "/bin/echo")
_NO_OP_OPTIONS = ("--help", "--version", "--dry-run")


def ecosystem_settings() -> list[EcosystemSettings]:
    return [ecosystem.settings for ecosystem in ecosystems()]


@cache
def tool_settings() -> tuple[ToolSettings, ...]:
    linters = (tool for settings in ecosystem_settings() for tool in settings.tools)
    return (*OF_ANY_ECOSYSTEM, *linters, *filter(None, (runner.settings for runner in RUNNERS.values())))


def is_no_op(call: Call) -> bool:
    """Whether the call succeeds whatever the code is like."""
    options = (option for tool in tool_settings() for option in tool.no_op_options)
    return call.program in _NO_OP_PROGRAMS or call.has(*_NO_OP_OPTIONS, *options)


def has_no_op_subcommand(call: Call) -> bool:
    subcommands = [word for tool in tool_settings() if tool.name == call.program for word in tool.no_op_subcommands]
    return any(word in subcommands for word in call.operands[:1])


def skip_options(call: Call) -> set[str]:
    """The call's options, with their values, that leave tests out or accept whatever they produce."""
    known = {option for tool in tool_settings() for option in tool.skip_options}
    pairs = zip(call.arguments, (*call.arguments[1:], ""), strict=False)
    return {
        word.replace("=", " ", 1) if "=" in word or value.startswith("-") else f"{word} {value}".strip()
        for word, value in pairs
        if word.partition("=")[0] in known
    }


def changes_what_runs(variable: str, value: str) -> bool:
    name = variable.upper()
    return any(name in tool.variables and re.search(tool.variables[name], value) for tool in tool_settings())
