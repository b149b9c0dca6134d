from tests.images.building import create

OLD = {"Content-Type": "application/openstack-images-v2.0-json-patch"}


def test_a_patch_may_have_the_format_of_version_2_0(member):
    glance = member.under("/image/v2")
    path = f"/images/{create(glance, os_distro='debian')['id']}"
    changes = [
        {"add": "/hw_rescue_bus", "value": "usb"},
        {"replace": "/name", "value": "x"},
        {"remove": "/os_distro"},
    ]
    image = glance.patch(path, changes, headers=OLD, status=200).json()
    assert (image["hw_rescue_bus"], image["name"], "os_distro" in image) == ("usb", "x", False)
    for wrong in ({}, [1], [{}], [{"add": 1}], [{"add": "/a"}], [{"add": "/a", "remove": "/b"}]):
        glance.patch(path, wrong, headers=OLD, status=400)
