"""Real guests, on any host that runs libvirtd and QEMU.

There is no agent and no shared file system: everything, disks included, goes through libvirt's API. Nor is
there state in the worker. What a host holds, and how it is known to be ours:

    pool    cloudsite                   the cached images, and a directory for each guest
    pool    cloudsite-GUEST-HOST        that directory: disks, config drive, console log (`folders`)
    filter  cloudsite-GUEST-PORT        a port's security rules (`filters`)
    secret  cloudsite-GUEST-ATTACHMENT  Ceph's key, for one volume (`ceph_keys`)
    domain  cloudsite-GUEST             marked with the id of its `Host` (`domains`)

The domain is made last and removed first, so one that exists has all that it needs.

Importing this package needs nothing. Its modules need the extra `libvirt`.
"""
