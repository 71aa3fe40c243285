from tests.team.squad import squad  # noqa: F401
