"""Whether GitHub's webhooks go to the right place, and arrive. Pure."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from bot.doctor.diagnosis import Diagnosis
from config.text import plural
from jobs.github.api.models import Delivery

_SETTINGS = "the App's settings on GitHub"
_UNREACHED = "Check that the service is up, and that DNS, TLS and the proxy or tunnel lead from the webhook URL to it."
_CURES = {
    400: f"Set the webhook's content type to JSON in {_SETTINGS}, and let no proxy change the request.",
    401: f"The webhook secret differs. Put the same one in VERDICTBOT_WEBHOOK_SECRET and in {_SETTINGS}.",
    403: "Add the account to VERDICTBOT_ALLOWED_ACCOUNTS, or let GitHub through the proxy's access rules.",
    404: f"The webhook URL must lead to this service and end in /webhook. Mend it in {_SETTINGS}.",
    413: "Let the proxy accept bodies of 25 MiB.",
    503: "The service had no credentials or no Redis, or its proxy could not reach it. GET /readyz says which.",
}


def judge_webhook(url: str, public_url: str | None) -> Diagnosis:
    wanted = f"{public_url or 'https://<your host>'}/webhook"
    if not url:
        return Diagnosis("webhook", "fail", "The App has none.", f"In {_SETTINGS}, make it active, at {wanted}")
    parts = urlsplit(url)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # a login or query may be a secret
    if public_url is None:
        found = f"{shown}. Checks do not link to their runs' pages."
        return Diagnosis("webhook", "warn", found, "Set VERDICTBOT_PUBLIC_URL.")
    if shown.lower() != wanted.lower():
        cure = f"Unless that is meant, change it in {_SETTINGS}, or change VERDICTBOT_PUBLIC_URL."
        return Diagnosis("webhook", "warn", f"GitHub delivers to {shown}, and not to {wanted}.", cure)
    return Diagnosis("webhook", "ok", shown)


def judge_deliveries(recent: Sequence[Delivery]) -> Diagnosis:
    """Newest first. It fails if the latest did: earlier failures are asked for again by the service."""
    arrived = {each.guid for each in recent if each.acknowledged}
    # GitHub sends its first ping before setup has the secret to check it with.
    lost = [each for each in recent if each.guid not in arrived and each.event != "ping"]
    if not lost and not arrived:
        return Diagnosis("deliveries", "warn", "None yet, or none for three days.", "Push to a pull request to try it.")
    if not lost:
        return Diagnosis("deliveries", "ok", f"All of the last {plural(len(arrived), 'event')} arrived.")
    latest, count = lost[0], len({each.guid for each in lost})
    answer = f"status {latest.status_code}" if latest.status_code else "no answer"
    found = (
        f"{count} of the last {plural(count + len(arrived), 'event')} did not arrive. "
        f"The latest, {latest.event} at {latest.delivered_at:%F %H:%M} UTC, got {answer}."
    )
    has_recovered = any(each.acknowledged for each in recent[: recent.index(latest)])
    return Diagnosis(
        "deliveries", "warn" if has_recovered else "fail", found, _CURES.get(latest.status_code, _UNREACHED)
    )
