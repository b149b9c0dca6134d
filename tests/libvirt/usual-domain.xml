<domain xmlns:cloudsite="urn:cloudsite:guest" type="kvm">
  <name>cloudsite-{guest}</name>
  <uuid>{guest}</uuid>
  <metadata>
    <cloudsite:guest owner="{owner}" name="web" project="project" />
  </metadata>
  <memory unit="MiB">64</memory>
  <vcpu>1</vcpu>
  <cpu mode="host-model" />
  <os>
    <type arch="x86_64" machine="pc">hvm</type>
    <boot dev="hd" />
    <boot dev="cdrom" />
  </os>
  <features>
    <acpi />
    <apic />
  </features>
  <clock offset="utc" />
  <pm>
    <suspend-to-mem enabled="no" />
    <suspend-to-disk enabled="no" />
  </pm>
  <devices>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" cache="none" discard="unmap" />
      <source file="/guest/root.qcow2" />
      <target dev="vda" bus="virtio" />
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="raw" cache="none" />
      <source file="/guest/config.iso" />
      <target dev="vdd" bus="virtio" />
      <readonly />
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw" cache="none" />
      <source file="/guest/installer.iso" />
      <target dev="hda" bus="ide" />
      <readonly />
    </disk>
    <interface type="bridge">
      <mac address="fa:00:00:00:00:01" />
      <source bridge="br0" />
      <model type="virtio" />
      <link state="up" />
      <rom enabled="no" />
      <alias name="ua-port-p1" />
    </interface>
    <controller type="pci" index="0" model="pci-root" />
    <controller type="pci" index="1" model="pci-bridge" />
    <serial type="pty">
      <log file="/guest/console.0.log" append="on" />
    </serial>
    <video>
      <model type="vga" />
    </video>
    <rng model="virtio">
      <backend model="random">/dev/urandom</backend>
    </rng>
    <controller type="usb" model="none" />
    <memballoon model="none" />
  </devices>
</domain>
