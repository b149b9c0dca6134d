from tests.kit.authorisation import ADMINS, scene


@scene("/cloudsite/v1")
def native_hosts(hosts):
    return {}


native_hosts.case("GET /hosts", ADMINS)
