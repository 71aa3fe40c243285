"""`danger local`, the nearest tool that needs no account either, set to do a part of the checklist's job."""

import subprocess
from pathlib import Path

PACKAGE = "danger@14.0.7"

_DANGERFILE = r"""
const RULES = { todo: /\bTODO\b/, "debug-output": /\bprint\(/, "type-weakening": /\bAny\b|type: ignore/ };

schedule(Promise.all([...danger.git.created_files, ...danger.git.modified_files].map(async (file) => {
  const { added } = await danger.git.diffForFile(file);
  for (const [rule, pattern] of Object.entries(RULES)) if (pattern.test(added)) warn(`${file}: ${rule}`);
})));
"""


def install_danger(folder: Path) -> list[str]:
    """Gives the command that reviews the working directory's branch against `main`."""
    subprocess.run(["npm", "install", "--prefix", folder, "--silent", "--no-audit", "--no-fund", PACKAGE], check=True)
    (dangerfile := folder / "dangerfile.js").write_text(_DANGERFILE)
    return [str(folder / "node_modules/.bin/danger"), "local", "--base", "main", "--dangerfile", str(dangerfile)]
