import os

import pytest

from config.errors import UsageError
from config.settings.base import load_env_file
from config.settings.github import GitHubSettings


def test_a_bad_setting_is_named_and_its_value_is_not_shown(monkeypatch):
    monkeypatch.setenv("VERDICTBOT_APP_ID", "hunter2")
    with pytest.raises(UsageError, match="VERDICTBOT_APP_ID") as raised:
        GitHubSettings.load()
    assert "hunter2" not in str(raised.value)


def test_the_environment_wins_over_the_env_file(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"VERDICTBOT_APP_ID": "1"})
    (tmp_path / "env").write_bytes(b"\xef\xbb\xbfexport VERDICTBOT_WEBHOOK_SECRET='a$b'\r\nVERDICTBOT_APP_ID=2\r\n")
    load_env_file(tmp_path / "env")
    settings = GitHubSettings.load()
    assert (settings.app_id, settings.webhook_secret.get_secret_value()) == (1, "a$b")


def test_a_dotenv_lying_in_the_folder_is_never_read(monkeypatch, tmp_path):
    (tmp_path / ".env").write_text("VERDICTBOT_APP_ID=7\n")
    monkeypatch.chdir(tmp_path)
    assert GitHubSettings.load().app_id is None
