"""Draws docs/report.svg from a real review of one case: `python -m benchmarks.evaluation.picture`."""

import io
import re
from pathlib import Path

from rich.console import Console

from benchmarks.evaluation.cases import read_cases
from benchmarks.evaluation.reviewing import review
from jobs.report import terminal

(case,) = (case for case in read_cases() if case.name == "python: skips the failing test")
console = Console(record=True, width=110, file=io.StringIO())
console.print(terminal.render(review(case).verdict))
picture = console.export_svg(title="verdictbot review", font_aspect_ratio=0.6)
# The reader's own monospace font will do, so the picture fetches nothing.
picture = re.sub(r"\s*@font-face \{[^}]*\}", "", picture).replace("Fira Code, monospace", "Menlo, Consolas, monospace")
(Path(__file__).parents[2] / "docs/report.svg").write_text(picture, encoding="utf-8")
