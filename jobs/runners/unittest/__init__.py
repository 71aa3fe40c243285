"""Python's unittest, and what is built on its text runner, such as Django's `manage.py test`."""

from jobs.ecosystems.python.settings import module_file
from jobs.ecosystems.tool import Tool, ToolSettings
from jobs.runners.base import TestRunner

UNITTEST = TestRunner(
    "unittest",
    "python",
    Tool("unittest", "test", "python", unrelated_options=("-t",)),
    ToolSettings("unittest", stand_in=module_file("unittest")),
    probe_files=(
        ("attach.sh", "pytest/attach.sh"),  # puts python/ on the path
        ("attach.sh", "unittest/attach.sh"),
        ("python/sitecustomize.py", "unittest/start.py"),
        ("python/verdictbot_start.py", "unittest/start.py"),
        ("unittest_probe.py", "unittest/probe.py"),
    ),
    can_exit_zero=True,
    test_count=r"Ran (\d{1,9}) tests?\b",
)
