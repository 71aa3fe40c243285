import subprocess
import sys

import pytest

from config.errors import UsageError
from config.settings.github import GitHubSettings

PEM = "-----BEGIN RSA PRIVATE KEY-----\ndummy\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    ("given", "api", "graphql"),
    [
        ("https://GitHub.com/", "https://api.github.com", "https://api.github.com/graphql"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("https://git.test:8443", "https://git.test:8443/api/v3", "https://git.test:8443/api/graphql"),
    ],
)
def test_every_address_follows_the_configured_host(given, api, graphql):
    settings = GitHubSettings(github_url=given)
    assert (settings.api_url, settings.graphql_url) == (api, graphql)
    assert settings.clone_url("acme/shop") == f"{settings.github_url}/acme/shop.git"


@pytest.mark.parametrize("url", ["ftp://git.test", "https://git.test/api/v3", "https://me:hunter2@git.test"])
def test_a_wrong_address_is_refused_by_name_and_not_shown(monkeypatch, url):
    monkeypatch.setenv("VERDICTBOT_GITHUB_URL", url)
    with pytest.raises(UsageError, match="VERDICTBOT_GITHUB_URL") as error:
        GitHubSettings.load()
    assert url not in str(error.value)


def test_the_variables_still_to_set_are_listed():
    assert GitHubSettings(app_id=1, private_key=PEM).missing == ["VERDICTBOT_WEBHOOK_SECRET"]
    assert len(GitHubSettings().missing) == 3


@pytest.mark.parametrize("text", [PEM, PEM.replace("\n", "\\n"), PEM.replace("\n", "\r\n"), f'"{PEM.strip()}"'])
def test_a_key_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "key.pem").write_bytes(text.encode("utf-8-sig"))
    assert GitHubSettings(private_key=text).read_private_key() == PEM
    assert GitHubSettings(private_key_path=tmp_path / "key.pem").read_private_key() == PEM


@pytest.mark.parametrize("given", [{"private_key_path": PEM}, {"private_key": "dummy"}])
def test_a_misplaced_key_is_refused_and_not_shown(given):
    with pytest.raises(UsageError, match="VERDICTBOT_PRIVATE_KEY") as error:
        GitHubSettings(**given).read_private_key()
    assert "dummy" not in str(error.value)


def test_settings_models_and_errors_load_without_the_sdk():
    code = "import sys, config.settings.github, jobs.github.api.models, jobs.github.api.errors; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"githubkit", "cryptography", "httpx"} & set(loaded.split())
