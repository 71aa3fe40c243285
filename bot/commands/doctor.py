"""`verdictbot doctor`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from bot.options import env_file_option, format_option
from config.text import plural
from jobs.report.escape import printable

if TYPE_CHECKING:
    from bot.doctor.diagnosis import Diagnosis

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


@click.command("doctor")
@format_option()
@env_file_option
def command(output: str) -> int:
    """Try the sandbox, Redis, the App and the model, and say how to mend them.

    Exits 1 if a check fails. Each model is sent one small request.
    """
    from bot.doctor.examine import examine

    found = []
    for diagnosis in examine():
        found.append(diagnosis)
        if output == "text":
            click.echo(_lines(diagnosis))
    failures = sum(each.result == "fail" for each in found)
    if output == "json":
        click.echo(json.dumps({"schema_version": 1, "ok": not failures, "checks": list(map(asdict, found))}, indent=2))
    else:
        click.echo(f"\n{plural(failures, 'check')} failed." if failures else "\nNothing failed.")
    return 1 if failures else 0


def _lines(diagnosis: "Diagnosis") -> str:
    result = click.style(f"{diagnosis.result:4}", fg=_COLOURS[diagnosis.result], bold=diagnosis.result == "fail")
    lines = [
        *printable(diagnosis.found).splitlines(),
        *(f"-> {each}" for each in printable(diagnosis.cure).splitlines()),
    ]
    return f"{result}  {diagnosis.check:15}" + f"\n{'':21}".join(lines)
