from tests.kit.authorisation import ADMINS, scene


@scene("")
def monitoring(cloud):
    return {}


monitoring.case("GET /metrics", ADMINS)
