"""Ecosystems that have only a toolchain, for the commands that a policy lists. No projects are discovered."""

from jobs.ecosystems.base import Ecosystem
from jobs.ecosystems.toolchain import Toolchain


class JvmEcosystem(Ecosystem):
    name = "jvm"
    dependency_files = ("pom.xml",)
    toolchain = Toolchain(
        programs=("java", "javac", "mvn", "gradle"),
        version_options={"java": "-version"},
        root_variables=("JAVA_HOME",),
        etc_paths=("java", "java-*", "pki/java", "maven/m2.conf", "maven/logging"),
        credential_files=("conf/settings.xml",),
        blank_files={"settings.xml": "<settings/>\n"},
        build_suffixes=(".class", ".jar"),
        proxy_variables={
            "JAVA_TOOL_OPTIONS": "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} "
            "-Dhttps.proxyPort={port} -Daether.connector.http.useSystemProperties=true"
        },
    )
