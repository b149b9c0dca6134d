---
fir-0:
  uuid: 0a5c1c1e-7d0b-4b53-9a43-2f1d6c0e0001
  driver: ipmi
  driver_info:
    power:
      ipmi_address: 192.0.2.60
      ipmi_port: 623
      ipmi_username: admin
      ipmi_password: "0042"
      ipmi_target_channel: null
  nics:
    - mac: 52:54:00:f0:00:01
  ipv4_address: 198.51.100.60
  host_groups: [baremetal]
  ansible_ssh_pass: not-for-us
  properties: {cpu_arch: x86_64, ram: "8192", disk_size: 100, cpus: ""}
fir-1:
  driver: ilo
  driver_info:
    ilo_address: 192.0.2.61
    ilo_username: admin
    ilo_password: third
