from tests.kit.authorisation import ADMINS, scene


@scene("/compute/v2.1", version="compute 2.96")
def migrations(member, boot):
    return {"server_id": boot(member)}


migrations.case("GET /os-migrations?instance_uuid={server_id}&limit=5&changes-since=2020-01-01", ADMINS)
