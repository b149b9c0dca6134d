from tests.kit.authorisation import ADMINS, scene


@scene("/cloudsite/v1")
def audit(cloud):
    return {}


audit.case("GET /audit", ADMINS)
audit.case("POST /audit/repairs", ADMINS, {"findings": ["0123456789abcdef"]})
