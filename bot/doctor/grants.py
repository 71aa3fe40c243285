"""Holds what the App and its installations may do against what is needed. Pure."""

from collections.abc import Iterator, Mapping, Sequence

from bot.doctor.diagnosis import Diagnosis
from config.manifest import Manifest
from config.settings.service import ServiceSettings
from config.text import shorten
from jobs.github.api.app import InstallationGrant
from jobs.github.api.models import AppIdentity

_LEVELS = {"read": 1, "write": 2, "admin": 3}
_WHERE = "In the App's settings on GitHub, under Permissions & events,"


def lacking(held: Mapping[str, str], needed: Mapping[str, str]) -> list[str]:
    return [
        f"{name}: {level}"
        for name, level in needed.items()
        if _LEVELS.get(held.get(name, ""), 0) < _LEVELS.get(level, 0)
    ]


def judge_permissions(app: AppIdentity, manifest: Manifest) -> Diagnosis:
    if missing := lacking(app.permissions, manifest.default_permissions):
        cure = f"{_WHERE} grant them. Each account that has installed it must then accept the change."
        return Diagnosis("permissions", "fail", f"The App lacks {', '.join(missing)}.", cure)
    if lacking(app.permissions, {"contents": "write"}):
        found = "All that reviews need. Without `contents: write`, it commits nothing and resolves no thread."
        return Diagnosis("permissions", "ok", found)
    return Diagnosis("permissions", "ok", "All that reviews need, and `contents: write`.")


def judge_events(app: AppIdentity, manifest: Manifest) -> Diagnosis:
    # GitHub subscribes every App that may write checks to their events.
    if missing := [each for each in manifest.default_events if each not in (*app.events, "check_run")]:
        return Diagnosis("events", "fail", f"The App does not hear of {', '.join(missing)}.", f"{_WHERE} tick them.")
    return Diagnosis("events", "ok", "It hears of all that it needs.")


def judge_installations(
    app: AppIdentity, installations: Sequence[InstallationGrant], settings: ServiceSettings
) -> Iterator[Diagnosis]:
    """An account that is not allowed is no fault of the operator's, unless no other is left."""
    allowed = [each for each in installations if settings.allows(each.account)]
    if not allowed:
        cure = f"Install it at {app.html_url}/installations/new"
        if installations:
            found = f"Only accounts that are not allowed have installed the App: {_accounts(installations)}."
            yield Diagnosis("installations", "fail", found, f"Add one to VERDICTBOT_ALLOWED_ACCOUNTS. Or: {cure}")
        else:
            yield Diagnosis("installations", "fail", "The App is installed nowhere.", cure)
        return
    faults = [fault for each in allowed if (fault := _fault_of(each, app))]
    yield from faults or [Diagnosis("installations", "ok", _accounts(allowed))]


def _fault_of(installation: InstallationGrant, app: AppIdentity) -> Diagnosis | None:
    account, url = installation.account, installation.html_url
    if installation.suspended_at:
        return Diagnosis("installations", "fail", f"The App is suspended for {account}.", f"Unsuspend it at {url}")
    if pending := lacking(installation.permissions, app.permissions):
        found = f"{account} has not accepted {', '.join(pending)}."
        return Diagnosis("installations", "fail", found, f"An owner can accept that at {url}")
    return None


def _accounts(installations: Sequence[InstallationGrant]) -> str:
    return shorten(", ".join(each.account for each in installations), 300)
