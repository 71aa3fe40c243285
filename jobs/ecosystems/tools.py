"""What is known of the programs that projects test and lint with, and of those that a review must not run."""

import re
from typing import Literal

from jobs.formats.shell import Call

Kind = Literal["test", "check", "build"]
Ecosystem = Literal["node", "python", "cargo", "go"]

REWRITES = "it rewrites files"
NEVER_ENDS = "it does not end by itself"
SHIPS = "it publishes or deploys"
DOWNLOADS = "it needs the network"
NEEDS_SERVICES = "it needs a browser or a service"
NOT_INSTALLED = "set-up cannot install its tool"


def _names(listing: str) -> frozenset[str]:
    return frozenset(name.replace("+", " ") for name in listing.split())


_KNOWN: dict[tuple[Ecosystem, Kind], frozenset[str]] = {
    ("python", "test"): _names("pytest py.test unittest nose2"),
    ("python", "check"): _names("ruff mypy pyright basedpyright ty flake8 pylint black isort lint-imports pre-commit"),
    ("node", "test"): _names("jest vitest mocha ava tap tape uvu jasmine borp node+--test bun+test react-scripts+test"),
    ("node", "check"): _names("eslint tsc vue-tsc svelte-check biome oxlint prettier xo standard stylelint tsd knip"),
    ("cargo", "test"): _names("cargo+test"),
    ("cargo", "check"): _names("cargo+clippy cargo+check cargo+fmt"),
    ("cargo", "build"): _names("cargo+build"),
    ("go", "test"): _names("go+test"),
    ("go", "check"): _names("go+vet"),
    ("go", "build"): _names("go+build"),
}
_TOOLS = {name: facts for facts, names in _KNOWN.items() for name in names}
_UNFIT = {
    REWRITES: _names("go+fmt go+generate go+mod+tidy cargo+fix cargo+insta pre-commit+autoupdate git+commit"),
    NEVER_ENDS: _names("nodemon ptw pytest-watch cargo+watch vitest+watch vitest+dev next+dev vite+dev uvicorn"),
    SHIPS: _names(
        "npm+publish pnpm+publish yarn+publish cargo+publish uv+publish poetry+publish twine git+push gh vercel netlify"
        " wrangler+deploy firebase+deploy semantic-release changeset+publish kubectl terraform aws gcloud ssh scp"
    ),
    DOWNLOADS: _names(
        "pip+install pip3+install uv+pip uv+tool uvx pipx tox nox hatch poetry+install pdm+install pip-audit npm+ci"
        " npm+install npm+i npm+audit pnpm+install pnpm+audit pnpm+dlx yarn+install yarn+audit yarn+dlx bun+install"
        " go+install go+get cargo+install cargo+audit cargo+deny rustup curl wget apt-get brew sudo"
    ),
    NEEDS_SERVICES: _names("docker docker-compose podman playwright cypress karma wdio ng+test start-server-and-test"),
    NOT_INSTALLED: _names(
        "golangci-lint staticcheck gotestsum govulncheck gofumpt goimports richgo cargo+nextest cargo+llvm-cov"
        " cargo+tarpaulin cargo+hack shellcheck actionlint hadolint just task mise"
    ),
}
_INERT = _names("echo printf exit true false : set cd export source . fi done } [ [[ test mkdir rm rimraf")
_FORMATTERS = _names("black isort")
_ONLY_LOOKS = ("--check", "--check-only", "--diff", "-c")
_WRITING_OPTIONS = (
    *("--fix", "--fix-only", "--write", "--apply", "--apply-unsafe", "--in-place", "--update", "--update-snapshots"),
    *("--updateSnapshot", "--snapshot-update", "--test-update-snapshots", "-update", "--bless", "--accept"),
)
_WAITING_OPTIONS = ("--watch", "--watchAll", "--ui", "--pdb", "--inspect-brk", "--looponfail", "-fuzz", "--open")
_SELECTING_OPTIONS = (
    *("-k", "-t", "-g", "--grep", "--testNamePattern", "--testPathPattern", "--test-name-pattern", "-run", "--test"),
    *("--lf", "--last-failed", "--changed", "--onlyChanged", "--ignored", "-bench"),
)
_IDLE_OPTIONS = ("--help", "-h", "--version", "--collect-only", "--co", "--no-run", "--list", "--init", "--release")

_NAME_KINDS: dict[Kind, re.Pattern[str]] = {
    "test": re.compile(r"(?:run ?|unit ?)?(?:tests?|pytest)\b|(?:unit|spec)$"),
    "check": re.compile(r"(?:lint|check|type ?check|types|tsc|verify|validate|vet|ci)\b|(?:format|fmt) check$"),
    "build": re.compile(r"(?:build|compile)$"),
}
_UNFIT_NAMES = {
    REWRITES: re.compile(r"(?<!no )\bfix\b|^(?:format|fmt)$"),
    NEVER_ENDS: re.compile(r"(?<!no )\bwatch\b|^(?:dev|start|serve)\b"),
    SHIPS: re.compile(r"^(?:deploy|publish|release)\b"),
}
_SPECIAL_SUITE = re.compile(r"(?<!not )(?<!no )\b(?:e2e|integration|browser|live|smoke|docker|bench\w*|perf|manual)\b")


def tool_of(call: Call) -> str:
    """The program, with its subcommand where that decides what it does."""
    if call.program in ("node", "tsx") and call.has("--test"):
        return "node --test"
    return next((name for name in _spellings(call) if name in _TOOLS), call.program)


def facts_of(tool: str) -> tuple[Ecosystem, Kind] | None:
    return _TOOLS.get(tool)


def is_inert(call: Call) -> bool:
    """Whether it neither checks nor harms anything."""
    return not call.program or call.program in _INERT


def objection_to(call: Call) -> str | None:
    """Why no review may run this, wherever it stands."""
    if is_inert(call):
        return None
    listed = next((reason for reason, names in _UNFIT.items() if names.intersection(_spellings(call))), None)
    if listed or _rewrites(call):
        return listed or REWRITES
    if call.has(*_WAITING_OPTIONS) and call.value_of(*_WAITING_OPTIONS) != "false":
        return NEVER_ENDS
    if call.program in ("tsc", "mocha", "ava", "vitest") and call.has("-w"):
        return NEVER_ENDS
    fetches = any(option.startswith(("--with", "--python", "--isolated")) for option in call.launcher_options)
    is_remote = bool(re.match(r"[\w.-]+@", call.program) or re.match(r"run \S+@", " ".join(call.arguments)))
    return DOWNLOADS if fetches or is_remote or any(word.startswith("+") for word in call.arguments[:1]) else None


def is_only_an_example(call: Call) -> bool:
    """Whether its options pick out single tests, or make it check nothing."""
    tool = tool_of(call)
    if call.has(*_IDLE_OPTIONS) or (tool in ("ruff", "biome", "ty", "pre-commit") and not _is_checking(call)):
        return True
    if (facts := facts_of(tool)) and facts[1] != "test":
        return False
    marker = call.value_of("-m")
    options = [each for each in _SELECTING_OPTIONS if (tool, each) != ("node --test", "--test")]
    selects = call.has(*options) and tool != "unittest" and not (call.value_of("-k") or "").startswith("not ")
    return selects or bool(marker and not marker.startswith("not "))


def kind_by_name(name: str) -> Kind | None:
    """What a script or a make target of this name is for."""
    return next((kind for kind, pattern in _NAME_KINDS.items() if pattern.match(_spaced(name))), None)


def objection_by_name(name: str) -> str | None:
    return next((reason for reason, pattern in _UNFIT_NAMES.items() if pattern.search(_spaced(name))), None)


def is_special_suite(text: str) -> bool:
    return bool(_SPECIAL_SUITE.search(_spaced(text)))


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower()).strip()


def _spellings(call: Call) -> list[str]:
    return [" ".join((call.program, *call.operands[:count])) for count in (2, 1, 0)]


def _rewrites(call: Call) -> bool:
    formats = call.program in _FORMATTERS or _spellings(call)[1] in ("ruff format", "cargo fmt")
    if formats:
        return not call.has(*_ONLY_LOOKS)
    short = {"prettier": "-w", "gofmt": "-w", "jest": "-u", "vitest": "-u", "ava": "-u", "sed": "-i"}.get(call.program)
    return call.has(*_WRITING_OPTIONS) or bool(short and call.has(short))


def _is_checking(call: Call) -> bool:
    """Of a tool with subcommands. A hook's name after `pre-commit run` makes it an example."""
    if call.program == "pre-commit":
        return call.operands == ["run"]
    return call.operands[:1] in (["check"], ["format"], ["lint"], ["ci"])
