from compute.api.refusals import REFUSED_ACTIONS
from compute.models import Quota
from compute.store.servers import update_server
from tests.compute.actions.looking import images_of
from tests.kit.compute import act, compute, record, show
from tests.kit.waiting import eventually, race

ALWAYS = {
    *("id", "name", "status", "tenant_id", "user_id", "metadata", "hostId", "image", "flavor", "created"),
    *("updated", "addresses", "accessIPv4", "accessIPv6", "links", "OS-DCF:diskConfig", "progress"),
}
ADDED_IN = {
    9: "locked",
    19: "description",
    26: "tags",
    63: "trusted_image_certificates",
    71: "server_groups",
    73: "locked_reason",
}


def test_an_update_changes_only_what_it_names(member, boot):
    server = boot(member, description="Old", accessIPv4="192.0.2.1")
    changes = {"name": "db", "description": None, "hostname": "db.example"}
    compute(member).put(f"/servers/{server}", {"server": changes}, status=200)
    shown = show(member, server)
    assert (shown["name"], shown["description"], shown["accessIPv4"]) == ("db", None, "192.0.2.1")
    assert shown["OS-EXT-SRV-ATTR:hostname"] == "db.example"
    assert (
        "hostname" in compute(member, "2.89").put(f"/servers/{server}", {"server": changes}, status=400).text
    )


def test_an_update_answers_in_each_versions_shape(member, admin, boot):
    server = boot(member)
    for minor in range(1, 97):
        body = (
            compute(admin, f"2.{minor}")
            .put(f"/servers/{server}", {"server": {}}, status=200)
            .json()["server"]
        )
        if minor >= 75:
            assert body == show(admin, server, f"2.{minor}")
        else:
            assert body.keys() == ALWAYS | {name for since, name in ADDED_IN.items() if minor >= since}
            assert body["addresses"]["private"][0].keys() == {"version", "addr"}


def test_metadata_is_merged_replaced_and_edited_by_key(member, boot):
    api, path = compute(member), f"/servers/{boot(member, metadata={'a': '1'})}/metadata"
    assert api.post(path, {"metadata": {"b": "2"}}, status=200).json() == {"metadata": {"a": "1", "b": "2"}}
    assert api.put(path, {"metadata": {"c": "3"}}, status=200).json() == {"metadata": {"c": "3"}}
    api.put(f"{path}/d", {"meta": {"d": "4"}}, status=200)
    api.put(f"{path}/d", {"meta": {"e": "5"}}, status=400)
    assert api.get(f"{path}/d", status=200).json() == {"meta": {"d": "4"}}
    api.delete(f"{path}/c", status=204)
    api.delete(f"{path}/c", status=404)
    assert api.get(path, status=200).json() == {"metadata": {"d": "4"}}


def test_concurrent_metadata_writes_all_count_and_stop_at_the_quota(member, boot):
    server = boot(member)
    Quota.objects.create(project_id=member.project_id, resource="metadata_items", limit=3)

    def writer(key):
        return lambda: (
            compute(member).post(f"/servers/{server}/metadata", {"metadata": {key: "x"}}).status_code
        )

    assert sorted(race(*map(writer, "abcde"))) == [200, 200, 200, 403, 403]
    assert len(record(server).metadata) == 3


def test_tags_are_added_checked_and_removed(member, boot):
    api, path = compute(member), f"/servers/{boot(member)}/tags"
    assert api.put(f"{path}/web", status=201).headers["Location"].endswith(f"{path}/web")
    api.put(f"{path}/web", status=204)
    api.put(f"{path}/a,b", status=400)
    api.get(f"{path}/web", status=204)
    api.delete(f"{path}/web", status=204)
    api.get(f"{path}/web", status=404)
    api.put(path, {"tags": [str(number) for number in range(50)]}, status=200)
    api.put(f"{path}/more", status=400)
    api.delete(path, status=204)
    assert api.get(path, status=200).json() == {"tags": []}
    compute(member, "2.25").get(path, status=404)


def test_a_building_server_takes_a_new_name_but_no_metadata(member, boot):
    api, path = compute(member), f"/servers/{boot(member, run=False)}"
    api.put(path, {"server": {"name": "db"}}, status=200)
    assert "vm_state building" in api.post(f"{path}/metadata", {"metadata": {"a": "1"}}, status=409).text


def test_a_lock_refuses_the_owners_actions_until_it_is_undone(member, boot):
    server = boot(member)
    act(member, server, "lock", {"locked_reason": "Audit"})
    assert show(member, server)["locked_reason"] == "Audit"
    for name in ("os-stop", "shelve"):
        assert "locked" in act(member, server, name, status=409).text
    compute(member).delete(f"/servers/{server}", status=409)
    act(member, server, "unlock")
    act(member, server, "os-stop")


def test_the_owner_can_neither_replace_nor_undo_an_admins_lock(member, admin, boot):
    server = boot(member)
    act(admin, server, "lock")
    act(member, server, "lock")
    act(member, server, "unlock", status=403)
    act(admin, server, "unlock")
    assert show(member, server)["locked"] is False


def test_a_state_is_reset_only_while_no_work_holds_the_server(member, admin, boot):
    server = boot(member)
    for state in ("error", "active"):
        act(admin, server, "os-resetState", {"state": state})
        assert show(member, server)["status"] == state.upper()
    act(member, server, "os-stop", run=False)
    assert "powering-off" in act(admin, server, "os-resetState", {"state": "error"}, status=409).text


def test_a_password_is_shown_and_cleared(member, boot):
    server = boot(member)
    update_server(record(server), password="c2VhbGVk")
    api, path = compute(member), f"/servers/{server}/os-server-password"
    assert api.get(path, status=200).json() == {"password": "c2VhbGVk"}
    api.delete(path, status=204)
    assert api.get(path, status=200).json() == {"password": ""}


def test_what_is_not_built_is_refused_with_its_reason(member, boot):
    server = boot(member)
    for name, why in REFUSED_ACTIONS.items():
        assert why in act(member, server, name, {}, status=400).json()["badRequest"]["message"]
    assert "kind of console" in compute(member).post(f"/servers/{server}/consoles", {}, status=400).text
    assert record(server).actions.count() == 1


def test_every_change_in_a_down_cell_is_a_500_that_leaves_nothing(fragile_cloud, admin, boot, image):
    server = boot(admin, host="cell2-host1")
    api, path = compute(admin), f"/servers/{server}"
    actions = {
        "rebuild": {"imageRef": image},
        "resize": {"flavorRef": "2"},
        "createImage": {"name": "copy"},
        "createBackup": {"name": "copy", "backup_type": "daily", "rotation": 1},
        "addSecurityGroup": {"name": "default"},
        "os-resetState": {"state": "error"},
        "evacuate": {},
        **dict.fromkeys(["lock", "shelve", "unshelve", "migrate", "confirmResize", "revertResize"]),
    }
    before = show(admin, server)
    with fragile_cloud.outage("cell2", "stopped"):
        for name, arguments in actions.items():
            act(admin, server, name, arguments, status=500, run=False)
        api.put(path, {"server": {"name": "db"}}, status=500)
        api.put(f"{path}/tags/web", status=500)
        api.post(f"{path}/metadata", {"metadata": {"a": "1"}}, status=500)
        api.post(f"{path}/os-interface", {}, status=500)
    assert eventually(lambda: api.get(path).json().get("server") == before)
    assert images_of(server) == []
