import pytest

from bot.service.logs import without_secrets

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
    assert HIDDEN not in without_secrets(text)
    assert without_secrets(text).endswith(" refused")
