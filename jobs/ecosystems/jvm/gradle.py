"""Gradle: its tasks, its subprojects, and what can be read from a build script without running it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from jobs.ecosystems.files import ProjectFiles, join, parent
from jobs.ecosystems.jvm.build_tool import BuildTool
from jobs.ecosystems.tool import SkipReason, ToolSettings
from jobs.formats.shell import Call

_SETTINGS_FILES = ("settings.gradle", "settings.gradle.kts")
_BUILD_FILES = ("build.gradle", "build.gradle.kts")
_BUILD_LOGIC = ("buildSrc", "build-logic")
_PROJECT = r"(?:[\w.:-]*:)?"  # before a task's name

_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_COORDINATES = re.compile(r"""["']([a-zA-Z][\w.-]*:[a-zA-Z][\w.-]*)(?::[^"'\n]*)?["']""")
_TEST_TASK = re.compile(r"\b(?:test|Test|[a-z]\w*Test)\b")
_WEAKENING = {
    "ignoreFailures": r"(?:i|setI)gnoreFailures\W*(true)",
    "enabled": r"(?:e|isE|setE)nabled\W*(false)",
    "onlyIf": r"onlyIf\b(.*)",
}
_LISTS = {"exclude": "exclude|excludeTestsMatching", "include": "include|includeTestsMatching"}
_TAGS = r"(?:ex|in)clude(?:Tags|Categories|Groups|Engines)"


class Gradle(BuildTool):
    def is_root(self, files: ProjectFiles, folder: str) -> bool:
        """Settings claim every folder below them that has none of its own."""
        if not super().is_root(files, folder) or folder.rpartition("/")[2] in _BUILD_LOGIC:
            return False
        return folder == "." or bool(files.first(folder, *_SETTINGS_FILES)) or not self._is_claimed(files, folder)

    def _is_claimed(self, files: ProjectFiles, folder: str) -> bool:
        return files.nearest(parent(folder), *_SETTINGS_FILES) is not None

    def test_arguments(self, files: ProjectFiles, folder: str) -> tuple[str, ...]:
        """A Kotlin Multiplatform build has no task called `test`."""
        is_multiplatform = any("multiplatform" in files.text(join(folder, name)).lower() for name in _BUILD_FILES)
        return ("check",) if is_multiplatform else ("test",)

    def skips_tests(self, call: Call) -> bool:
        words = [part for word in call.arguments for part in re.split(r"(?<=^-x)(?=\w)|=", word)]
        excluded = {task for option, task in pairwise(words) if option in ("-x", "--exclude-task")}
        return "test" in excluded or ("check" in excluded and "test" not in self.goals_of(call))

    def runs_every_test(self, call: Call) -> bool:
        whole = r"test|check|build|allTests|jvmTest|test\w*UnitTest"
        return super().runs_every_test(call) and any(re.fullmatch(whole, task) for task in self.goals_of(call))

    def fetch_arguments(self, call: Call) -> list[str]:
        return [word for word in call.arguments if word not in ("--offline", "--scan", "--configuration-cache")]


GRADLE = Gradle(
    "gradle",
    "gradlew",
    (*_BUILD_FILES, *_SETTINGS_FILES),
    valued_options=(
        *("-x", "--exclude-task", "-p", "--project-dir", "-b", "--build-file", "-I", "--init-script", "-g", "-D", "-P"),
        *("--tests", "--console", "--warning-mode", "--max-workers"),
    ),
    folder_options=("-p", "--project-dir", "-b", "--build-file"),
    partial_options=("--tests",),
    goals={
        SkipReason.PUBLISHES: (
            "publish",
            rf"{_PROJECT}(?:(?:publish(?!\w*ToMavenLocal)|upload|deploy|sonar|coveralls|jib|closeAnd)\w*|release)",
        ),
        SkipReason.REWRITES: ("spotlessApply", rf"{_PROJECT}(?:(?!check)\w+(?:Apply|Format)|format\w*|apiDump)"),
        SkipReason.NEVER_ENDS: ("run", rf"{_PROJECT}(?:run|bootRun|quarkusDev)"),
        SkipReason.NEEDS_SERVICES: ("connectedCheck", rf"{_PROJECT}connected\w+"),
        "test": ("test", rf"{_PROJECT}(?:check|build|test(?!Classes)\w*|(?!compile|assemble)\w+Tests?)"),
        "check": ("lint", rf"{_PROJECT}(?:(?:lint|detekt|check|pmd|spotbugs)\w*|\w+Check)"),
        "build": ("assemble", rf"{_PROJECT}(?:build|jar|classes|testClasses|(?:assemble|compile)\w*)"),
    },
)


def dependencies(text: str) -> Iterator[str]:
    """As `group:artifact`, from a build script or a version catalog. Only those that are written out are seen."""
    for line in _without_comments(text).split("\n"):
        if re.search(r"(?i)implementation|api\b|compile|runtime|classpath|processor|kapt|ksp|^[\w.-]+ *= *[{\"]", line):
            yield from _COORDINATES.findall(line)


def _test_settings(_: str, text: str) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for statement in _about_tests(text):
        for name, pattern in _WEAKENING.items():
            if found := re.search(rf"\b{pattern}", statement):
                settings.setdefault(name, []).append(found[1].strip() or name)
        for name, pattern in _LISTS.items():
            if re.search(rf"\b(?:{pattern})\b", statement) and not re.search(r"\b(?:group|module)\b", statement):
                # A filter names classes with dots, and may end in a method.
                patterns = (re.sub(r"\.(?:class|[a-z]\w*|\*)$", "", word) for word in _STRING.findall(statement))
                settings.setdefault(name, []).extend(pattern.replace(".", "/") for pattern in patterns)
        if found := re.search(rf"\b{_TAGS}\b", statement):
            settings.setdefault(found[0], []).extend(_STRING.findall(statement))
    return settings


def _about_tests(text: str) -> Iterator[str]:
    """The statements that start with a test task, or lie in a block that does."""
    blocks: list[str] = []
    for statement, end in re.findall(r"([^{};\n]*)([{};\n]|\Z)", _without_comments(text)):
        context = " ".join((*blocks, statement))
        if _TEST_TASK.search(context) and not re.search(r"sourceSets|[dD]ependencies|jacoco|reports", context):
            yield statement
        if end == "{":
            blocks.append(statement)
        elif end == "}" and blocks:
            blocks.pop()


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", text)


SETTINGS = ToolSettings(
    "Gradle",
    files=r"[\w.-]+\.gradle(?:\.kts)?",
    parse=_test_settings,
    test_files=r"(?:^|/)src/\w*[tT]est/.*\.(?:java|kt)$",
    strict="",
    finds_tests="include",
    picks_tests="|".join((*_WEAKENING, _TAGS)),
    excludes="exclude",
    skip_options=("--tests", "--exclude-task"),
)
