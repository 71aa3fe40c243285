"""Ruby's toolchain, for the commands that a policy lists. No projects are discovered."""

from jobs.ecosystems.base import Ecosystem
from jobs.ecosystems.toolchain import Toolchain


class RubyEcosystem(Ecosystem):
    name = "ruby"
    dependency_files = ("Gemfile",)
    toolchain = Toolchain(
        programs=("ruby", "bundle"),
        version_options={"ruby": "--version"},
        image_variables={"GEM_HOME": "~/.gem", "BUNDLE_APP_CONFIG": "~/.bundle"},
    )


ECOSYSTEM = RubyEcosystem()
