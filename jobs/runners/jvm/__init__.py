"""Maven's and Gradle's test tasks, whichever of JUnit, TestNG and kotlin.test they run."""

from jobs.ecosystems.jvm import gradle, maven
from jobs.ecosystems.jvm.build_tool import BuildTool
from jobs.ecosystems.tool import Tool
from jobs.runners.base import TestRunner


def _test_tool(build: BuildTool, *select_options: str) -> Tool:
    [tool] = (tool for tool in build.tools if tool.kind == "test")
    return tool._replace(ecosystem="jvm", select_options=select_options)


MAVEN_TEST = TestRunner("maven", "java", _test_tool(maven.MAVEN, "-Dtest", "-Dit.test"), maven.SETTINGS)
GRADLE_TEST = TestRunner("gradle", "java", _test_tool(gradle.GRADLE, "--tests"), gradle.SETTINGS)
