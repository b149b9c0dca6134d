from tests.kit.authorisation import ADMINS, READERS, scene

PATH = "/quotas/{service}/{project_id}"


@scene("/cloudsite/v1")
def quotas(member):
    return {"service": "image", "project_id": member.project_id}


quotas.case(f"GET {PATH}", READERS)
quotas.case(f"PUT {PATH}", ADMINS, {"limits": {"image_count_total": 5}, "force": True})
quotas.case(f"DELETE {PATH}", ADMINS)
