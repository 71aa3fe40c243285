from pathlib import Path

import pytest

from jobs.service.redaction import public_error_message, redact_secrets
from jobs.workspace.git import GitError

HIDDEN = "a1B2" * 8


@pytest.mark.parametrize(
    "text",
    [
        f"token ghs_1_{HIDDEN}.a-{HIDDEN} refused",
        f"key sk-ant-api03-{HIDDEN} refused",
        f"Bearer eyJ{HIDDEN}.{HIDDEN} refused",
        f"redis://:{HIDDEN}@redis:6379 refused",
        f"-----BEGIN RSA PRIVATE KEY-----\\n{HIDDEN}\\n-----END RSA PRIVATE KEY----- refused",
    ],
)
def test_a_secret_in_a_librarys_message_is_left_out(text):
    assert HIDDEN not in redact_secrets(text)
    assert redact_secrets(text).endswith(" refused")


def test_a_public_message_has_no_secret_no_local_path_and_no_text_of_an_unknown_error():
    message = "/srv/data/a.git: no way through http://me:password@proxy with Basic eC1hY2Nlc3MtdG9rZW46Z2hz"
    reason = public_error_message(GitError(message), Path("/srv/data"))

    assert reason == "git failed: <data folder>/a.git: no way through http://[secret]@proxy with Basic [secret]"
    assert "proxy" not in public_error_message(ValueError(message), Path("/srv/data"))
