from tests.kit.authorisation import EVERYONE, PUBLIC, scene


@scene()
def cloud_wide():
    return {}


cloud_wide.case("GET /healthz", PUBLIC)
cloud_wide.case("GET /cloudsite/v1", EVERYONE)
cloud_wide.case("GET /cloudsite/v1/openapi.json", PUBLIC)
