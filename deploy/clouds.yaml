# ~/.config/openstack/clouds.yaml, mode 600. Fill in the address and the two passwords.
# If the cloud's certificate is from an authority of your own, add `cacert: FILE` beside each `auth_type`.
clouds:
  cloudsite-admin:
    auth_type: password
    auth:
      auth_url: https://cloud.example.com/identity/v3
      username: admin
      password: "ADMIN_PASSWORD"
      project_name: admin
      user_domain_name: Default
      project_domain_name: Default
  cloudsite:
    auth_type: password
    auth:
      auth_url: https://cloud.example.com/identity/v3
      username: demo
      password: "MEMBER_PASSWORD"
      project_name: demo
      user_domain_name: Default
      project_domain_name: Default
