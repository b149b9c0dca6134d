nodes:
  - name: gpu-01
    resource_class: gpu
    driver_info:
      redfish_address: https://bmc-01.example
      redfish_username: root
      redfish_password: Tr0ub4dor
    ports:
      - address: 52:54:00:12:34:56
    traits: [CUSTOM_GPU, HW_CPU_X86_VMX]
    properties: {cpus: 64, memory_mb: 524288, rack: a1}
    description: Zürich, cage 2
  - name: gpu-02
    resource_class: gpu
    bmc_address: https://bmc-02.example
    bmc_username: root
    bmc_password: 0123
    macs: [52:54:00:ab:cd:02, 52:54:00:ab:cd:03]
    traits: [CUSTOM_GPU]
    cpus: 64
    memory_mb: 524288
    rack: a2
  - name: web-01
    resource_class: small
    bmc_address: https://bmc-03.example
    bmc_username: admin
    bmc_password: hunter2
    mac: 00:1b:21:0a:0b:0c
    cpus: 8
    memory_mb: 32768
    rack: a1
    description: Spare
