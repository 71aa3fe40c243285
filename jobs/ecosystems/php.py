"""PHP projects, with Composer and its scripts."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import ClassVar

from jobs.ecosystems.base import CommandTable, Ecosystem, Project, ProjectCommand, ScriptCall
from jobs.ecosystems.files import ProjectFiles, is_within, join, parent
from jobs.ecosystems.install import CachedInstall, Install, InstallCommand, InstallFolder, ProjectUsage
from jobs.ecosystems.tool import (
    EcosystemSettings,
    MissingScriptError,
    ScriptBody,
    SkipReason,
    Tool,
    ToolCall,
    ToolLookup,
    ToolSettings,
)
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.data import Data, parse_data, strings, table
from jobs.formats.shell import Call
from jobs.languages.php import LANGUAGE as PHP

_MANIFEST, _LOCK_FILE = "composer.json", "composer.lock"
_PHPUNIT_CONFIGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
_FOLDER_OPTIONS = ("-d", "--working-dir")
_INSTALL = InstallCommand.of("composer install --no-progress")

# Each program, and the packages that bring it.
_PACKAGES = {
    "pest": ("pestphp/pest",),
    "phpunit": ("phpunit/phpunit",),
    "simple-phpunit": ("symfony/phpunit-bridge",),
    "paratest": ("brianium/paratest",),
    "phpspec": ("phpspec/phpspec",),
    "behat": ("behat/behat",),
    "codecept": ("codeception/codeception",),
    "phpstan": ("phpstan/phpstan", "larastan/larastan"),
    "psalm": ("vimeo/psalm", "psalm/phar"),
    "phpcs": ("squizlabs/php_codesniffer",),
    "phpcbf": ("squizlabs/php_codesniffer",),
    "php-cs-fixer": ("friendsofphp/php-cs-fixer", "php-cs-fixer/shim"),
    "pint": ("laravel/pint",),
    "rector": ("rector/rector",),
    "parallel-lint": ("php-parallel-lint/php-parallel-lint",),
}
_PROGRAMS = ("composer", "artisan", *_PACKAGES)
_PHPSTAN = ("phpstan analyse", "phpstan analyze", "phpstan")

_OWN_COMMANDS = (
    *("install", "i", "update", "u", "upgrade", "require", "remove", "global", "create-project", "audit", "outdated"),
    *("validate", "dump-autoload", "dumpautoload", "config", "show", "self-update", "check-platform-reqs", "exec"),
)
_DOWNLOADING = ("install", "update", "require", "remove", "global", "create-project", "audit", "outdated")
_TEST_SCRIPTS = ("test", "tests", "test:unit", "phpunit", "unit")
_CHECK_SCRIPTS = (("lint", "cs-check", "cs:check", "check-style", "phpcs"), ("phpstan", "analyse", "analyze", "psalm"))


def _packages(manifest: Data) -> list[str]:
    """Not PHP itself and its extensions, whose names have no vendor."""
    return [name for section in ("require", "require-dev") for name in table(manifest, section) if "/" in name]


def _dependencies(text: str) -> list[str]:
    return _packages(table(parse_data(text, "json")))


def _read_phpstan_settings(name: str, text: str) -> Data:
    """NEON is close enough to YAML. A level includes those below it, and `max` is 10."""
    parameters = table(parse_data(text.expandtabs(4).replace("%", ""), "yaml"), "parameters")
    level = str(parameters.get("level", 0))
    return {**parameters, "level": [f"{lower} of 10" for lower in range(1 + int(level if len(level) == 1 else 10))]}


class PhpEcosystem(Ecosystem):
    name = "php"
    languages = interpreters = ("php",)
    manifests = command_files = (_MANIFEST, *_PHPUNIT_CONFIGS)
    script_manifests = (_MANIFEST,)
    command_tables = (
        CommandTable(
            (_MANIFEST,), lambda text: table(parse_data(text, "json"), "scripts"), r"\bcomposer (?:run(?:-script)? )?"
        ),
    )
    dependency_readers: ClassVar = {r"composer\.json": _dependencies}
    cache_function = "jobs.ecosystems.php:cached_install"
    programs = ("php", *_PROGRAMS)
    launchers = ("composer exec",)
    package_managers = unquoted_programs = ("composer",)
    tools = (
        *(Tool(name, "test") for name in ("artisan test", "paratest", "phpspec", "behat", "codecept run")),
        *map(Tool, (*_PHPSTAN, "phpcs", "parallel-lint", "php -l", "php-cs-fixer check")),
        Tool("composer validate", reads_code=False),
        Tool("psalm", rewrite_options=("--alter", "--set-baseline", "--update-baseline")),
        Tool("php-cs-fixer fix", dry_run_options=("--dry-run",)),
        Tool("pint", dry_run_options=("--test",)),
        Tool("rector", dry_run_options=("--dry-run",)),
    )
    check_forms: ClassVar = {"php-cs-fixer fix": "--dry-run", "rector": "--dry-run", "pint": "--test"}
    type_checkers = (*_PHPSTAN, "psalm")
    settings = EcosystemSettings(
        (
            ToolSettings("composer", variables={"COMPOSER_SKIP_SCRIPTS": ""}),
            ToolSettings(
                "phpstan",
                files=r"phpstan(?:\.dist)?\.neon(?:\.dist)?",
                parse=_read_phpstan_settings,
                excludes="excludePaths|ignoreErrors",
                includes="paths|level",
            ),
        )
    )
    skipped_commands: ClassVar = {
        SkipReason.REWRITES: ("phpcbf", "phpstan --generate-baseline"),
        SkipReason.NEVER_ENDS: ("artisan serve", "php -S"),
        SkipReason.DOWNLOADS: tuple(f"composer {name}" for name in _DOWNLOADING),
        SkipReason.NEEDS_SERVICES: ("artisan dusk",),
    }
    toolchain = Toolchain(
        programs=("php", "composer", "phpunit"),
        variables={
            "COMPOSER_NO_INTERACTION": "1",
            "COMPOSER_PROCESS_TIMEOUT": "0",  # the policy's timeout applies instead
        },
        image_variables={"COMPOSER_HOME": "~/.composer"},
        certificate_variables=("COMPOSER_CAFILE",),
        dependency_folders=("**/vendor/bin", "**/vendor/*/*/"),
    )

    def marks_project(self, files: ProjectFiles, path: str) -> bool:
        """Many JavaScript libraries have a composer.json only to be listed in the registry."""
        return super().marks_project(files, path) and self.has_code(files, Project(parent(path), self, "."))

    def has_code(self, files: ProjectFiles, project: Project) -> bool:
        return any(path.endswith(".php") and is_within(path, project.folder) for path in files.with_added)

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        return files.data(folder, _MANIFEST).get("name")

    def opt_in_dependencies(self, path: str, text: str) -> Iterable[str]:
        return table(parse_data(text, "json"), "require-dev")

    def program_name(self, word: str) -> str:
        name = posixpath.basename(word).removesuffix(".phar")
        is_installed = word.endswith(".phar") or posixpath.basename(posixpath.dirname(word)) in ("bin", "tools", ".")
        return name if is_installed and name in _PROGRAMS else word

    def launcher_length(self, words: list[str]) -> int:
        """`php -d name=value vendor/bin/phpunit` only starts PHPUnit."""
        if words[0] != "php":
            return super().launcher_length(words)
        is_option = [word.startswith("-d") or before == "-d" for before, word in pairwise(words)]
        length = 1 + [*is_option, False].index(False)
        return length if words[length:] and self.program_name(words[length]) in _PROGRAMS else 0

    def script_call(self, call: Call) -> ScriptCall | None:
        if call.program != "composer":
            return None
        folder = call.value_of(*_FOLDER_OPTIONS)
        words = [word for word in call.operands if word != folder]
        is_explicit = words[:1] in (["run"], ["run-script"])
        name = next(iter(words[is_explicit:]), None)
        if name is None or (name in _OWN_COMMANDS and not is_explicit):
            return None
        rest = call.arguments[call.arguments.index("--") + 1 :] if "--" in call.arguments else words[is_explicit + 1 :]
        return ScriptCall(self, name, tuple(rest), folder or ".")

    def scripts(self, files: ProjectFiles, folder: str) -> Mapping[str, str]:
        return {name: " && ".join(lines) for name, lines in _scripts(files, folder).items()}

    def scripts_run_by(self, files: ProjectFiles, call: Call, folder: str) -> list[ScriptBody] | None:
        if not (script := self.script_call(call)):
            return None
        [package] = script.packages(files, folder)
        lines = _scripts(files, package).get(script.name)
        if lines is None:
            raise MissingScriptError
        return [ScriptBody(script.name, package, [f"{line} {shlex.join(script.arguments)}" for line in lines])]

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        """A test runner may come with the worker or with another package. A linter must be asked for."""
        if not (folder := files.nearest(run.folder, *self.manifests)):
            return False
        return run.kind == "test" or run.call.program not in _PACKAGES or _brings(files, folder, run.call.program)

    def check_commands(self, files: ProjectFiles, project: Project) -> Iterator[Iterator[ProjectCommand]]:
        for names in _CHECK_SCRIPTS:
            yield _script_commands(files, project.folder, names)

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        folder = project.folder
        yield from _script_commands(files, folder, _TEST_SCRIPTS)
        config = files.first(folder, *_PHPUNIT_CONFIGS)
        tests = next((name for name in ("tests", "test") if join(folder, name) in files.folders), None)
        if not (config or (tests and self.has_test_files(files, project))):
            return
        runner = next((name for name in ("pest", "phpunit", "simple-phpunit") if _brings(files, folder, name)), None)
        programs = table(files.data(folder, _MANIFEST), "config").get("bin-dir", "vendor/bin")
        program = shlex.quote(join(str(programs), runner)) if runner else "phpunit"
        yield ProjectCommand(program if config else f"{program} {tests}", folder, config or join(folder, _MANIFEST))

    def has_test_files(self, files: ProjectFiles, project: Project) -> bool:
        return any(PHP.is_test_file(path) and is_within(path, project.folder) for path in files.with_added)

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        """Even with no dependencies, since that also writes the autoloader. Then any tools that CI installs apart."""
        asked = (
            join(folder, call.value_of(*_FOLDER_OPTIONS) or ".")
            for folder, call in usage.installs
            if call.program == "composer" and not {"install", "update"}.isdisjoint(call.operands)
        )
        for folder in dict.fromkeys((files.nearest(root, _MANIFEST), *asked)):
            if folder and (source := files.first(folder, _LOCK_FILE, _MANIFEST)):
                yield Install((_INSTALL,), folder, source)


def cached_install(command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
    """Only the downloads are cached. Plug-ins, scripts and the autoloader read the project, so they run in its tree."""
    if command.words not in (_INSTALL.words, ("composer", "install")) or not folder.has(_LOCK_FILE):
        return None
    lock = table(parse_data(folder.read(_LOCK_FILE), "json"))
    if not (lock.get("packages") or lock.get("packages-dev")) or re.search(r'"type": *"path"', folder.read(_LOCK_FILE)):
        return None
    ahead = f"{command.text} --download-only --no-scripts --no-plugins"
    return CachedInstall(ahead, command.text, (folder.at(_MANIFEST), folder.at(_LOCK_FILE)))


def _brings(files: ProjectFiles, folder: str, program: str) -> bool:
    return not set(_PACKAGES[program]).isdisjoint(_packages(files.data(folder, _MANIFEST)))


def _scripts(files: ProjectFiles, folder: str) -> dict[str, list[str]]:
    """Each script's steps, as shell commands."""
    scripts = table(files.data(folder, _MANIFEST), "scripts")
    steps = {name: [body] if isinstance(body, str) else strings(body) for name, body in scripts.items()}
    return {name: [_as_shell(step) for step in steps[name] if not step.startswith("Composer\\")] for name in steps}


def _as_shell(step: str) -> str:
    step = re.sub(r" ?@(?:no_)?additional_args", "", step)
    step = re.sub(r"^@(php|composer) ", r"\1 ", step.replace("@putenv ", "export "))
    return re.sub(r"^@(\S+)", r"composer run-script \1 --", step)


def _script_commands(files: ProjectFiles, folder: str, names: Collection[str]) -> Iterator[ProjectCommand]:
    for name in filter(_scripts(files, folder).__contains__, names):
        source = files.place(join(folder, _MANIFEST), f'"{name}":', after='"scripts"')
        yield ProjectCommand(f"composer {name}", folder, source)
