import struct

BYTES = {"Content-Type": "application/octet-stream"}
PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}


def create(glance, **fields):
    body = {"name": "disk", "disk_format": "raw", "container_format": "bare", **fields}
    return glance.post("/images", body, status=201).json()


def upload(glance, image, data, status=204, headers=None):
    return glance.put(
        f"/images/{image['id']}/file", data=data, headers=BYTES | (headers or {}), status=status
    )


def show(glance, image):
    return glance.get(f"/images/{image['id']}", status=200).json()


def uploaded(glance, data, **fields):
    image = create(glance, **fields)
    upload(glance, image, data)
    return show(glance, image)


def qcow2(size=2**30, *, version=3, backing_at=0, encryption=0, features=0):
    header = struct.pack(">4sIQIIQI", b"QFI\xfb", version, backing_at, 0, 16, size, encryption)
    return (header.ljust(72, b"\0") + struct.pack(">Q", features)).ljust(512, b"\0")
