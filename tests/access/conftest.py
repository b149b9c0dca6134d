from tests.identity.conftest import demo, role_ids  # noqa: F401
