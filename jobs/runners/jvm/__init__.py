"""Maven's and Gradle's test tasks, whichever of JUnit, TestNG and kotlin.test they run."""

import re

from jobs.ecosystems.jvm import gradle, maven
from jobs.ecosystems.jvm.build_tool import BuildTool
from jobs.ecosystems.tool import Tool
from jobs.formats.junit import JUnitCase
from jobs.runners.base import TestId, TestRunner
from jobs.runners.locate import SourceFiles

_PARAMETERS = re.compile(r"(?<=\S)(?:\([\w, .\[\]]*\)|\{[\w, .\[\]]*\})(?=$|\[)")


class JvmRunner(TestRunner):
    def identify(self, case: JUnitCase, files: SourceFiles, report: str) -> TestId:
        """A method's name is followed by its parameters, and in Kotlin may hold spaces."""
        return super().identify(case._replace(name=_PARAMETERS.sub("", case.name, count=1)), files, report)


def _test_tool(build: BuildTool, *select_options: str) -> Tool:
    [tool] = (tool for tool in build.tools if tool.kind == "test")
    return tool._replace(ecosystem="jvm", select_options=select_options)


MAVEN_TEST = JvmRunner(
    "maven",
    "java",
    _test_tool(maven.MAVEN, "-Dtest", "-Dit.test"),
    maven.SETTINGS,
    probe_files=(("attach.sh", "jvm/attach.sh"),),
    junit=("**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml"),
    compile_error=r"\[ERROR\] (\S+\.(?:java|kt)): ?[\[(]\d",
)
GRADLE_TEST = JvmRunner(
    "gradle",
    "java",
    _test_tool(gradle.GRADLE, "--tests"),
    gradle.SETTINGS,
    probe_files=(("attach.sh", "jvm/attach.sh"), ("init.gradle", "jvm/init.gradle")),
    junit=("**/build/test-results/*/TEST-*.xml",),
    compile_error=r"(\S+\.java):\d+: error: |e: (?:file://)?(\S+\.kt):",
)
