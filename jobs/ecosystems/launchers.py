"""Finds the program in a command, behind whatever merely launches it."""

from functools import lru_cache

from jobs.ecosystems.registry import ecosystems
from jobs.formats.shell import Call, precedes_program, words_of


@lru_cache(maxsize=32_768)  # every pass over a plan reads the same lines again
def call_of(command: str) -> Call:
    words = words_of(command)
    launchers: list[str] = []
    options: list[str] = []
    while words:
        for ecosystem in ecosystems():
            words[0] = ecosystem.program_name(words[0])
        if precedes_program(words[0]):
            words = words[1:]
        elif length := max(ecosystem.launcher_length(words) for ecosystem in ecosystems()):
            launchers.append(words[0])
            words = words[length:]
            while words and words[0].startswith("-"):
                taken = 2 if any(words[0] in ecosystem.launcher_options for ecosystem in ecosystems()) else 1
                options, words = options + words[:taken], words[taken:]
        else:
            break
    return Call(words[0] if words else "", tuple(words[1:]), tuple(launchers), tuple(options))
