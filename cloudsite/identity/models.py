"""Who exists, and what they hold. There is one domain, so it has no table."""

import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from cloudsite.core.db.fields import CascadingKey

DOMAIN_ID = "default"
DOMAIN_NAME = "Default"
RANKED_ROLES = ("admin", "manager", "member", "reader")
"""Each implies the next."""
STANDARD_ROLES = (*RANKED_ROLES, "service")


def new_id() -> str:
    return uuid.uuid4().hex


class Project(models.Model):
    id = models.CharField(primary_key=True, max_length=64, default=new_id)
    name = models.CharField(max_length=64)
    description = models.TextField(default="")
    enabled = models.BooleanField(default=True)
    tags = models.JSONField(default=list)
    extra = models.JSONField(default=dict, help_text="Free properties.")

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="identity_project_name")]


class User(models.Model):
    id = models.CharField(primary_key=True, max_length=64, default=new_id)
    name = models.CharField(max_length=255)
    password_hash = models.CharField(max_length=255, default="", help_text="Empty: no password will do.")
    enabled = models.BooleanField(default=True)
    default_project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")
    extra = models.JSONField(default=dict, help_text="Free properties, such as `email`.")

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="identity_user_name")]


class Role(models.Model):
    id = models.CharField(primary_key=True, max_length=64, default=new_id)
    name = models.CharField(max_length=255)
    description = models.TextField(null=True)
    implies = models.ManyToManyField("self", symmetrical=False, related_name="implied_by")
    confers = models.JSONField(
        default=list,
        help_text="Its own name and all that it implies, in lower case, so that a token costs one query.",
    )

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="identity_role_name")]


class Grant(models.Model):
    """A role that a user holds. Their groups' are copied here, so one table says what anyone may do."""

    user = models.ForeignKey(User, models.CASCADE, related_name="grants")
    role = models.ForeignKey(Role, models.CASCADE, related_name="grants")
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, related_name="grants", help_text="Null: on the system."
    )
    only_by_group = models.BooleanField(
        null=True, help_text="True: a copy of a group's grant. Null: granted to the user."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "project", "role"], name="identity_project_grant"),
            models.UniqueConstraint(
                fields=["user", "role"], condition=Q(project=None), name="identity_system_grant"
            ),
        ]


class Group(models.Model):
    id = models.CharField(primary_key=True, max_length=64, default=new_id)
    name = models.CharField(max_length=64)
    description = models.TextField(default="")
    extra = models.JSONField(default=dict, help_text="Free properties.")

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="identity_group_name")]


class Membership(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="memberships")
    user: CascadingKey[User] = CascadingKey(User, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "user"], name="identity_membership_once")]


class GroupGrant(models.Model):
    group = models.ForeignKey(Group, models.CASCADE, related_name="grants")
    role: CascadingKey[Role] = CascadingKey(Role, related_name="+")
    project: CascadingKey[Project | None] = CascadingKey(
        Project, null=True, related_name="+", help_text="Null: on the system."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["group", "project", "role"], name="identity_group_project_grant"),
            models.UniqueConstraint(
                fields=["group", "role"], condition=Q(project=None), name="identity_group_system_grant"
            ),
        ]


class AccessRule(models.Model):
    """A kind of request that a credential may be limited to. It never changes, so others hold copies."""

    id = models.CharField(primary_key=True, max_length=64, default=new_id)
    user: CascadingKey[User] = CascadingKey(User, related_name="+")
    service = models.CharField(max_length=64)
    method = models.CharField(max_length=16)
    path = models.CharField(max_length=225)

    def as_json(self) -> dict[str, str]:
        return {"id": self.id, "service": self.service, "method": self.method, "path": self.path}


class ApplicationCredential(models.Model):
    id = models.CharField(primary_key=True, max_length=64, default=new_id)
    user = models.ForeignKey(User, models.CASCADE, related_name="credentials")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    description = models.TextField(null=True)
    secret_hash = models.CharField(max_length=255)
    roles = models.ManyToManyField(Role, related_name="+")
    unrestricted = models.BooleanField(default=False, help_text="May create and delete other credentials.")
    expires_at = models.DateTimeField(null=True)
    access_rules = models.JSONField(null=True, help_text="Copies of its rules. Null: any request.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="identity_credential_name")]


class Token(models.Model):
    """It holds no roles: they are read from the grants each time it is used. Revoking deletes the row."""

    digest = models.CharField(primary_key=True, max_length=64, help_text="SHA-256 of the token.")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    system_scope = models.BooleanField(default=False)
    credential = models.ForeignKey(ApplicationCredential, models.CASCADE, null=True, related_name="+")
    role_limit = models.JSONField(null=True, help_text="The only role names that its credential lends.")
    restricted = models.BooleanField(default=False, help_text="Its credential is not `unrestricted`.")
    access_rules = models.JSONField(null=True, help_text="Those of its credential.")
    methods = models.JSONField(default=list)
    audit_id = models.CharField(max_length=32)
    chain_id = models.CharField(
        max_length=32, db_index=True, help_text="The audit id of the login that it descends from."
    )
    issued_at = models.DateTimeField()
    expires_at = models.DateTimeField(db_index=True)


class FailedLogins(models.Model):
    """Recent wrong guesses at one secret from one address."""

    key = models.CharField(primary_key=True, max_length=64)
    count = models.PositiveIntegerField()
    forgotten_at = models.DateTimeField(db_index=True)
