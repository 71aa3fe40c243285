"""What a worker loads before it forks, and what it says of an error."""

import re
import subprocess
import sys
from pathlib import Path

import jobs
from jobs.queue.reasons import public_reason
from jobs.workspace.git import GitError

LATE_IMPORT = re.compile(r"^ +from (jobs\S+) import", re.M)


def test_all_that_the_engine_imports_late_is_loaded_before_the_fork():
    late = {name for file in Path(jobs.__file__).parent.rglob("*.py") for name in LATE_IMPORT.findall(file.read_text())}
    script = "import sys; from jobs.queue.worker import import_all; import_all(has_model=True); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True, check=True)
    assert late
    assert late <= set(loaded.stdout.split())


def test_a_check_is_told_no_secret_no_path_of_ours_and_nothing_of_an_unknown_error():
    said = "/srv/data/a.git: no way through http://me:password@proxy with Basic eC1hY2Nlc3MtdG9rZW46Z2hz"
    reason = public_reason(GitError(said), Path("/srv/data"))

    assert reason == "git failed: <data folder>/a.git: no way through http://[secret]@proxy with Basic [secret]"
    assert "proxy" not in public_reason(ValueError(said), Path("/srv/data"))
