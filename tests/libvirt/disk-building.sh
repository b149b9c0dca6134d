# What make-debian and make-small-debian share. A disk is only ever a file, so no device is touched.
# shellcheck shell=bash
here=$(cd "$(dirname "$0")" && pwd)
cache=$(cd "$here/../.." && pwd)/.cache/guest
PATH=$PATH:/usr/sbin:/sbin

# The lab's Open vSwitch finishes no checksums. The second line saves time under emulation.
kernel_options="console=ttyS0 quiet virtio_net.csum=0 virtio_net.gso=0 \
no_timer_check mitigations=off nokaslr cryptomgr.notests"

# Usage: build_once NAME FILE...
# Runs `build` in an empty folder, unless the image was made from these files as they are. Prints its path.
build_once() {
    image=$cache/$1-$(cat "${BASH_SOURCE[0]}" "${@:2}" | sha256sum | cut -c 1-16).qcow2
    if [ ! -e "$image" ]; then
        [ "$(id -u)" = 0 ] || { echo "Building this image needs root." >&2 && exit 1; }
        mkdir -p "$cache"
        work=$(mktemp -d "$cache/build.XXXXXX")
        trap 'rm -rf --one-file-system "$work"' EXIT
        chmod 755 "$work" # apt downloads as a user of its own.
        cd "$work"
        install_tools >/dev/null
        build >&2
        qemu-img convert -O qcow2 disk disk.qcow2
        mv disk.qcow2 "$image"
    fi
    echo "$image"
}

install_tools() {
    hash mmdebstrap sgdisk mke2fs mcopy syslinux qemu-img 2>/dev/null && return
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
        mmdebstrap debian-archive-keyring gdisk e2fsprogs mtools syslinux qemu-utils
}

# Usage: make_disk BOOT_MIB ROOT_MIB
# Makes `disk` from the folders `boot`, which has `linux` and `initrd`, and `root`.
make_disk() {
    echo "DEFAULT linux initrd=initrd $kernel_options" >boot/syslinux.cfg
    truncate --size="$1M" fat
    mformat -i fat -T $(($1 * 2048)) -h 16 -s 32 -H 2048 ::
    mcopy -i fat -s boot/* ::
    syslinux --install fat

    # The root is last, so that it can grow. Attribute 2 marks the partition that a BIOS starts.
    truncate --size=$(($1 + $2 + 2))M disk
    sgdisk --new="1:1M:+$1M" --typecode=1:ef00 --attributes=1:set:2 --new="2:0:+$2M" disk
    dd if=/usr/lib/SYSLINUX/gptmbr.bin of=disk conv=notrunc status=none
    dd if=fat of=disk bs=1M seek=1 conv=notrunc,sparse status=none
    mke2fs -q -t ext4 -L root -d root -E offset=$((($1 + 1) * 2 ** 20)) disk "$2M"
}
