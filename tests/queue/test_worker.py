"""What a worker loads before it forks, and what it says of an error."""

import re
from pathlib import Path

import jobs
from jobs.queue.reasons import public_reason
from jobs.queue.worker import LATE_IMPORTS, MODEL_IMPORTS
from jobs.workspace.git import GitError


def test_all_that_the_engine_imports_late_is_loaded_before_the_fork():
    engine = (file for file in Path(jobs.__file__).parent.rglob("*.py") if file.parent.name != "github")
    late = {name for file in engine for name in re.findall(r"^ +from (jobs\S+) import", file.read_text(), re.M)}
    assert "jobs.checks.bugs.check" in late
    assert late <= {*LATE_IMPORTS, *MODEL_IMPORTS}


def test_a_check_is_told_no_secret_no_path_of_ours_and_nothing_of_an_unknown_error():
    said = "/srv/data/a.git: no way through http://me:password@proxy with Basic eC1hY2Nlc3MtdG9rZW46Z2hz"
    reason = public_reason(GitError(said), Path("/srv/data"))

    assert reason == "git failed: <data folder>/a.git: no way through http://[secret]@proxy with Basic [secret]"
    assert "proxy" not in public_reason(ValueError(said), Path("/srv/data"))
