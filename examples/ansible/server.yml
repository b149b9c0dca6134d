# Create a server and delete it again, on a cloud started by `scripts/run`:
#
#   pip install ansible 'openstacksdk==4.8.*'
#   export OS_CLIENT_CONFIG_FILE=$PWD/.cloudsite/clouds.yaml
#   ansible-playbook examples/ansible/server.yml       # or: --tags create, --tags delete

- name: A server on Cloudsite
  hosts: localhost
  gather_facts: false
  module_defaults:
    openstack.cloud.server:
      cloud: cloudsite
      name: from-ansible
  tasks:
    - name: Create it
      openstack.cloud.server:
        image: hello
        flavor: m1.tiny
        network: private
        security_groups: [default] # Or a second run would take it away.
        auto_ip: false
        metadata: {role: example}
      register: made
      tags: create

    - name: Show its address
      ansible.builtin.debug:
        msg: "{{ made.server.status }} at {{ made.server.addresses.private[0].addr }}"
      tags: create

    - name: Delete it
      openstack.cloud.server:
        state: absent
      tags: delete
