"""`verdictbot doctor`."""

import json

import click

from bot.doctor.result import DoctorResult
from bot.terminal import env_file_option, format_option
from config.text import plural
from jobs.report.escape import printable

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


@click.command
@format_option()
@env_file_option
def doctor_command(output: str) -> int:
    """Try the sandbox, Redis, the App and the model, and say how to fix them.

    Exits 1 if a check fails. Each model is sent one small request.
    """
    from bot.doctor.checks import run_checks

    found = []
    for outcome in run_checks():
        found.append(outcome)
        if output == "text":
            click.echo(_lines(outcome))
    failures = sum(outcome.result == "fail" for outcome in found)
    if output == "json":
        checks = [{"check": row.check, "result": row.result, "found": row.found, "cure": row.fix} for row in found]
        click.echo(json.dumps({"schema_version": 1, "ok": not failures, "checks": checks}, indent=2))
    else:
        click.echo(f"\n{plural(failures, 'check')} failed." if failures else "\nNothing failed.")
    return 1 if failures else 0


def _lines(outcome: DoctorResult) -> str:
    label = click.style(f"{outcome.result:4}", fg=_COLOURS[outcome.result], bold=outcome.result == "fail")
    lines = printable(outcome.found).splitlines() + [f"-> {line}" for line in printable(outcome.fix).splitlines()]
    return f"{label}  {outcome.check:15}" + f"\n{'':21}".join(lines)
