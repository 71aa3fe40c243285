"""Starts the unittest probe in every Python of a test command, as `sitecustomize` or from a .pth file."""

import os
import sys

_NAME = "verdictbot_unittest"
_PYTHON_3_8 = 0x03080000

if sys.hexversion >= _PYTHON_3_8 and "VERDICTBOT_PROBE" in os.environ and _NAME not in sys.modules:
    sys.modules[_NAME] = type(sys)(_NAME)
    with open(os.environ["VERDICTBOT_PROBE"] + "/unittest_probe.py", "rb") as source:  # noqa: PTH123
        # coverage.py leaves out code with such a name, so the project's figures stay as they are.
        exec(compile(source.read(), "<verdictbot-probe/unittest>", "exec"), vars(sys.modules[_NAME]))
    sys.modules[_NAME].install()

if __name__ == "sitecustomize":  # this file hides any other of that name, which has to run too
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if "/verdictbot-probe/" not in folder])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])
