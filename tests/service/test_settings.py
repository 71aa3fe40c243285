import pytest

from config.errors import UsageError
from config.settings.service import ServiceSettings


def test_accounts_and_caps_are_read_in_any_letter_case(monkeypatch):
    monkeypatch.setenv("VERDICTBOT_ALLOWED_ACCOUNTS", "Acme, @widgets")
    monkeypatch.setenv("VERDICTBOT_DAILY_BUDGET_USD", "5, ACME = 100,")
    settings = ServiceSettings.load()

    assert [settings.allows(name) for name in ("acme", "WIDGETS", "acme-2")] == [True, True, False]
    assert [settings.daily_cap(name) for name in ("Acme", "widgets")] == [100, 5]


def test_by_default_everyone_is_served_without_a_cap():
    settings = ServiceSettings.load()
    assert (settings.allows("anyone"), settings.daily_cap("anyone")) == (True, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("REDIS_URL", "http://:hunter2@localhost"),
        ("REDIS_URL", "redis://:hunter2@localhost:port"),
        ("ALLOWED_ACCOUNTS", ","),
        ("ALLOWED_ACCOUNTS", "acme/shop"),
        ("DAILY_BUDGET_USD", "acme=lots"),
        ("DAILY_BUDGET_USD", "nan"),
        ("LEASE_SECONDS", "0"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_never_shown(monkeypatch, name, value):
    monkeypatch.setenv(f"VERDICTBOT_{name}", value)
    with pytest.raises(UsageError, match=f"VERDICTBOT_{name}") as refusal:
        ServiceSettings.load()
    assert "hunter2" not in str(refusal.value)
