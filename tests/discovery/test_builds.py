"""Commands and setup for Maven, Gradle and CMake."""

import pytest

from config.policy import Policy
from jobs.discovery.find import find_commands
from jobs.ecosystems.registry import call_of
from jobs.ecosystems.tool import SkipReason
from jobs.formats.cmake import commands
from jobs.projects.tracer import skip_reason, tool_of

POM = "<project><modules><module>core</module><!-- <module>old</module> --></modules></project>"
CTEST = "project(a C)\nenable_testing()\n"
CMAKE = "cmake -B build{} && cmake --build build -j 4 && ctest --test-dir build --output-on-failure --no-tests=error"


def told(*commands):
    return {"AGENTS.md": "# Testing\n\n```sh\n" + "\n".join(commands) + "\n```\n"}


@pytest.mark.parametrize(
    ("command", "purpose"),
    [
        ("mvn -B clean verify", "test"),
        ("./mvnw --file pom.xml -P ci install -DskipTests=false", "test"),
        ("mvn -B package -DskipTests", "build"),
        ("mvn clean package -D maven.test.skip=true", "build"),
        ("mvn -pl test compile", "build"),
        ("mvn spotless:check", "check"),
        ("mvn -B verify deploy", SkipReason.PUBLISHES),
        ("mvn spotless:apply test", SkipReason.REWRITES),
        ("mvn site", None),
        ("./gradlew check", "test"),
        ("sh ./gradlew --no-daemon clean :core:jvmTest jacocoTestReport", "test"),
        ("./gradlew build -x test", "build"),
        ("gradle check --exclude-task=test", "check"),
        ("./gradlew ktlintCheck", "check"),
        ("./gradlew build publishToSonatype", SkipReason.PUBLISHES),
        ("./gradlew build publishToMavenLocal", "test"),
        ("cmake -S . -Bout -DX=1", "build"),
        ("cmake --build out", "build"),
        ("cmake --install out", SkipReason.PUBLISHES),
        ("ctest -C Debug", "test"),
    ],
)
def test_the_goals_say_what_a_command_is_for(command, purpose):
    call = call_of(command)
    assert (skip_reason(call) or (tool_of(call) and tool_of(call).kind)) == purpose


@pytest.mark.parametrize(
    ("files", "setup", "verify"),
    [
        (
            {"pom.xml": POM, "core/pom.xml": "", "old/pom.xml": "", "build.gradle": ""},
            [". verdictbot-fetch mvn -B test", "old verdictbot-fetch mvn -B test"],
            [". mvn -B test", "old mvn -B test"],
        ),
        (
            {"pom.xml": POM, "mvnw": ""} | told("./mvnw -o clean verify", "./mvnw test -Dtest=CartTest", "mvn deploy"),
            [". verdictbot-fetch ./mvnw clean verify"],
            [". ./mvnw -o clean verify"],
        ),
        (
            {"pom.xml": POM} | told("mvn install -DskipTests"),
            [". verdictbot-fetch mvn install -DskipTests", ". verdictbot-fetch mvn -B test"],
            [". mvn install -DskipTests", ". mvn -B test"],
        ),
        (
            {
                f"app/{name}": ""
                for name in ("settings.gradle.kts", "gradlew", "a/build.gradle", "buildSrc/build.gradle")
            },
            ["app verdictbot-fetch ./gradlew test"],
            ["app ./gradlew test"],
        ),
        ({"CMakeLists.txt": CTEST, "lib/CMakeLists.txt": ""}, [], [f". {CMAKE.format('')}"]),
        (
            {
                "CMakeLists.txt": CTEST
                + 'option(A_BUILD_TESTS "" OFF)\noption(A_FUZZ_TESTS "")\nFetchContent_Declare(b)'
            },
            [". cmake -B build -DA_BUILD_TESTS=ON -DFETCHCONTENT_UPDATES_DISCONNECTED=ON"],
            [f". {CMAKE.format(' -DA_BUILD_TESTS=ON')}"],
        ),
        (
            {"CMakeLists.txt": CTEST} | told("cmake -B out", "cmake --build out", "ctest --test-dir out"),
            [],
            [". cmake -B out", ". cmake --build out", ". ctest --test-dir out"],
        ),
        (
            {"CMakeLists.txt": CTEST, "Makefile": "test:\n\t./demo\n"} | told("make test"),
            [],
            [". make test", f". {CMAKE.format('')}"],
        ),
        ({"CMakeLists.txt": "# enable_testing()", "Makefile": "test:\n\t./suite\n"}, [], [". make test"]),
    ],
)
def test_commands_and_setup(repo, files, setup, verify):
    found = find_commands(Policy(), repo.snapshot(files), [])
    assert [f"{command.step.cwd} {command.step.run}" for command in found.setup] == setup
    assert [f"{command.step.cwd} {command.step.run}" for command in found.verify] == verify


def test_cmake_commands_are_read_past_comments_strings_and_parentheses():
    text = '#[[ a()\n]] IF ((A) OR "b) # c")\r\n  add_test(x # y)\n [=[z]=])'
    assert commands(text) == (("if", ("A", "OR", "b) # c")), ("add_test", ("x", "z")))
