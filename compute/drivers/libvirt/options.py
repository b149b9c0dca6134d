"""The driver's tunables. They stand apart so that they can be listed where libvirt is not installed."""

from cloudsite.core.options import Option

CONNECT_TIMEOUT = Option(
    "libvirt_connect_timeout", 10.0, "Seconds that a host may take to accept a connection or answer a check."
)
CALL_TIMEOUT = Option("libvirt_call_timeout", 60.0, "Seconds that a call to a host may take.")
COPY_TIMEOUT = Option(
    "libvirt_copy_timeout", 3600.0, "Seconds that a host may take to copy a disk or save a guest's memory."
)
STORAGE_CHECK_TIMEOUT = Option(
    "libvirt_storage_check_timeout", 20.0, "Seconds that a host may take to open a disk on a back end."
)
BRIDGES = Option(
    "libvirt_bridges", "physnet1=br0", "The hosts' bridge for each physical network, as in a=br0,b=br1."
)
OVN_BRIDGE = Option("libvirt_ovn_bridge", "br-int", "The bridge that ovn-controller manages on an OVN host.")
VLANS = Option(
    "libvirt_vlans",
    "bridges",
    "How a port joins VLAN 100 of br0: through a bridge br0v100, or by a tag on br0 (libvirt 11).",
    choices=("bridges", "tags"),
)
CPU_MODEL = Option(
    "libvirt_cpu_model", "", "The CPU that guests see, for hosts that differ. Default: their host's own."
)
MIGRATION_SPEED = Option(
    "libvirt_migration_speed", 0, "MiB a second that one live migration may send; 0 is no limit."
)
MIGRATION_TLS = Option("libvirt_migration_tls", False, "Encrypt live migrations with QEMU's certificates.")
RESERVED_MEMORY = Option("libvirt_reserved_memory_mb", 512, "MiB that a new host keeps for itself.")
IMAGE_CACHE_HOURS = Option(
    "libvirt_image_cache_hours", 24.0, "Hours after which a host may drop an image that no guest uses."
)
