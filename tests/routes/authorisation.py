from tests.kit.authorisation import PUBLIC, scene


@scene()
def cloud_wide():
    return {}


cloud_wide.case("GET /healthz", PUBLIC)
