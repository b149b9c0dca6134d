from placement.actions import names
from tests.kit.authorisation import PUBLIC, READERS, scene
from tests.placement.building import consumer, host, new_uuid

STAFF = "admin service system_admin"


@scene("/placement", version="placement 1.39")
def placement(admin, member):
    names.ensure_trait(admin.caller, "CUSTOM_SPARE")
    names.ensure_resource_class(admin.caller, "CUSTOM_SPARE")
    busy = host(VCPU=8)
    return {
        "uuid": host(VCPU=8),
        "busy": busy,
        "consumer_uuid": consumer(busy, VCPU=1),
        "new": new_uuid(),
        "name": "CUSTOM_SPARE",
        "resource_class": "VCPU",
        "project_id": member.project_id,
    }


@scene("/cloudsite/v1")
def native(admin, member):
    return placement.build(admin, member)


GENERATION = {"resource_provider_generation": 1}
STOCK = {"total": 16, "reserved": 1, "min_unit": 1, "max_unit": 8, "step_size": 1, "allocation_ratio": 2.0}
INVENTORIES = {**GENERATION, "inventories": {"VCPU": STOCK}}
CLAIM = {
    "allocations": {"{uuid}": {"resources": {"VCPU": 2}, "generation": 1}},
    "mappings": {"_a": ["{uuid}"]},
    "project_id": "project",
    "user_id": "user",
    "consumer_generation": 1,
    "consumer_type": "INSTANCE",
}
FILTERS = "resources=VCPU:1&required=!CUSTOM_SPARE&member_of=!{new}&in_tree={uuid}"
GROUPS = "resources_a=VCPU:1&same_subtree=_a&group_policy=none&root_required=!CUSTOM_SPARE&limit=5"
PROVIDER = "/resource_providers/{uuid}"

placement.case("GET ", PUBLIC)
placement.case(f"GET /resource_providers?{FILTERS}&name={{uuid}}&uuid={{uuid}}", STAFF)
placement.case(
    "POST /resource_providers", STAFF, {"name": "new", "uuid": "{new}", "parent_provider_uuid": "{uuid}"}
)
placement.case(f"GET {PROVIDER}", STAFF)
placement.case(f"PUT {PROVIDER}", STAFF, {"name": "renamed", "parent_provider_uuid": "{busy}"})
placement.case(f"DELETE {PROVIDER}", STAFF)

placement.case(f"GET {PROVIDER}/inventories", STAFF)
placement.case(f"POST {PROVIDER}/inventories", STAFF, {**STOCK, "resource_class": "DISK_GB"})
placement.case(f"PUT {PROVIDER}/inventories", STAFF, INVENTORIES)
placement.case(f"DELETE {PROVIDER}/inventories", STAFF)
placement.case(f"GET {PROVIDER}/inventories/{{resource_class}}", STAFF)
placement.case(f"PUT {PROVIDER}/inventories/{{resource_class}}", STAFF, {**STOCK, **GENERATION})
placement.case(f"DELETE {PROVIDER}/inventories/{{resource_class}}", STAFF)

placement.case(f"GET {PROVIDER}/aggregates", STAFF)
placement.case(f"PUT {PROVIDER}/aggregates", STAFF, {**GENERATION, "aggregates": ["{new}"]})
placement.case(f"GET {PROVIDER}/traits", STAFF)
placement.case(f"PUT {PROVIDER}/traits", STAFF, {**GENERATION, "traits": ["{name}"]})
placement.case(f"DELETE {PROVIDER}/traits", STAFF)
placement.case(f"GET {PROVIDER}/usages", STAFF)
placement.case(f"GET {PROVIDER}/allocations", STAFF, uuid="{busy}")

placement.case("GET /resource_classes", STAFF)
placement.case("POST /resource_classes", STAFF, {"name": "CUSTOM_NEW"})
placement.case("GET /traits?name=startswith:CUSTOM&associated=false", STAFF)
for method in ("GET", "PUT", "DELETE"):
    placement.case(f"{method} /resource_classes/{{name}}", STAFF)
    placement.case(f"{method} /traits/{{name}}", STAFF)

placement.case("GET /allocations/{consumer_uuid}", STAFF)
placement.case("PUT /allocations/{consumer_uuid}", STAFF, CLAIM)
placement.case("DELETE /allocations/{consumer_uuid}", STAFF)
placement.case("POST /allocations", STAFF, {"{consumer_uuid}": CLAIM})
placement.case(
    "POST /reshaper",
    STAFF,
    {"inventories": {"{uuid}": INVENTORIES}, "allocations": {"{consumer_uuid}": CLAIM}},
)
placement.case("GET /usages?project_id={project_id}&user_id=user&consumer_type=all", f"{STAFF} {READERS}")
placement.case(f"GET /allocation_candidates?{FILTERS}&{GROUPS}", STAFF)
native.case(f"GET /placement/explanation?{FILTERS}&{GROUPS}", STAFF)
