"""Just enough shell to see which programs a line starts. Nothing here runs anything."""

import re
import shlex
from dataclasses import dataclass

_PIECE = re.compile(
    r"""(?P<comment>(?<!\S)\#[^\n]*)|(?P<joint>&&|\|\||[;|\n]|(?<![<>])&(?!>))|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|.""", re.S
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PYTHON = re.compile(r"python[\d.]*|py")
_KEYWORDS = frozenset(("if", "then", "else", "elif", "do", "!", "{", "exec", "time", "env", "cross-env", "command"))
_LAUNCHERS = (
    *(("uv", "run"), ("poetry", "run"), ("pdm", "run"), ("pipenv", "run"), ("coverage", "run"), ("dotenv",)),
    *(("npx",), ("bunx",), ("npm", "exec"), ("pnpm", "exec"), ("yarn", "exec"), ("c8",), ("nyc",)),
)
_LAUNCHER_OPTIONS_WITH_VALUE = frozenset(
    (
        *("--extra", "--group", "--package", "--project", "--directory", "--with", "--python", "--env-file", "-e"),
        *("--source", "--rcfile", "--include", "--exclude", "--reporter", "-r", "--lines", "--branches", "--functions"),
    )
)


@dataclass(frozen=True)
class Line:
    commands: tuple[str, ...]
    joints: frozenset[str]  # such as `&&` and `|`
    comment: str


@dataclass(frozen=True)
class Call:
    """A program and its arguments, less what merely launches it: `uv run python -m pytest -q` calls `pytest`."""

    program: str
    arguments: tuple[str, ...] = ()
    launchers: tuple[str, ...] = ()
    launcher_options: tuple[str, ...] = ()

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith(("-", "+"))]

    def has(self, *options: str) -> bool:
        """Whether one of the options is given, and not as `--option=false`."""
        return any(word.partition("=")[0] in options and not word.endswith("=false") for word in self.arguments)

    def value_of(self, *options: str) -> str | None:
        for word, following in zip(self.arguments, (*self.arguments[1:], ""), strict=False):
            name, equals, value = word.partition("=")
            if name in options:
                return value if equals else following
        return None


def split(script: str) -> Line:
    commands, joints, comments = [""], set(), []
    for piece in _PIECE.finditer(script.replace("\\\n", " ")):
        if piece["joint"]:
            joints.add(piece[0])
            commands.append("")
        elif piece["comment"]:
            comments.append(piece[0].lstrip("# "))
        else:
            commands[-1] += piece[0]
    return Line(tuple(each.strip() for each in commands if each.strip()), frozenset(joints), " ".join(comments))


def words_of(command: str) -> list[str]:
    command = command.lstrip("( ")
    command = command.removesuffix(")") if "(" not in command else command
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def call_of(command: str) -> Call:
    words = words_of(command)
    launchers: list[str] = []
    options: list[str] = []
    while words:
        words[0] = words[0].rpartition("/")[2] if re.search(r"(?:\.bin|venv/bin)/[^/]+$", words[0]) else words[0]
        if words[0] in _KEYWORDS or _ASSIGNMENT.match(words[0]):
            words = words[1:]
        elif _PYTHON.fullmatch(words[0]) and "-m" in words[1:5]:
            launchers.append("python")
            words = words[words.index("-m") + 1 :]
        elif launcher := next((each for each in _LAUNCHERS if tuple(words[: len(each)]) == each), None):
            launchers.append(launcher[0])
            words = words[len(launcher) :]
            while words and words[0].startswith("-"):
                taken = 2 if words[0] in _LAUNCHER_OPTIONS_WITH_VALUE else 1
                options, words = options + words[:taken], words[taken:]
        else:
            break
    program = "python" if words and _PYTHON.fullmatch(words[0]) else words[0] if words else ""
    return Call(program, tuple(words[1:]), tuple(launchers), tuple(options))
