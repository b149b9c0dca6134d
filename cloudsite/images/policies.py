"""Glance's policy names. A policy's `project_id` is the image's owner."""

from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, SAME_PROJECT, SERVICE, Caller, Policy, has_role
from cloudsite.core.policy.checks import matches
from cloudsite.images.models import Image

_READER = has_role("reader") | SERVICE
_OWNER = ADMIN | PROJECT_MEMBER

LIST = Policy("get_images", _READER, "List the images that the caller can see.")
SHOW = Policy("get_image", _READER, "Show an image that the caller can see.")
DOWNLOAD = Policy(
    "download_image", has_role("member") | SERVICE, "Download an image that the caller can see."
)
CREATE = Policy("add_image", _OWNER, "Create an image.")
UPDATE = Policy("modify_image", _OWNER, "Change an image's attributes, properties or tags.")
DELETE = Policy("delete_image", _OWNER, "Delete an image.")
UPLOAD = Policy("upload_image", _OWNER, "Upload an image's data.")
PUBLICIZE = Policy("publicize_image", ADMIN, "Make an image public.")
COMMUNITIZE = Policy("communitize_image", _OWNER, "Make an image usable by every project that knows its id.")
DEACTIVATE = Policy("deactivate", _OWNER, "Stop an image from being booted or downloaded.")
REACTIVATE = Policy("reactivate", _OWNER, "Undo a deactivation.")
ADD_MEMBER = Policy("add_member", _OWNER, "Share an image with a project.")
DELETE_MEMBER = Policy("delete_member", _OWNER, "Stop sharing an image with a project.")
LIST_MEMBERS = Policy("get_members", _READER, "List an image's members. A member sees only itself.")
SHOW_MEMBER = Policy("get_member", _READER, "Show a member of an image. A member sees only itself.")
ANSWER = Policy(
    "modify_member",
    ADMIN | (has_role("member") & matches("project_id", "member_id")),
    "Accept or reject an image that is shared with the project.",
)
USAGE = Policy("get_usage", _READER & SAME_PROJECT, "Show the project's image quotas, and their use.")

ALL_PROJECTS = Policy(
    "cloudsite:images:all_projects", ADMIN, "See other projects' private images, and act on any of theirs."
)
CHANGE_OWNER = Policy("cloudsite:images:change_owner", ADMIN, "Give an image to another project.")
DOWNLOAD_DEACTIVATED = Policy("cloudsite:images:download_deactivated", ADMIN, "Download a deactivated image.")


def target(image: Image) -> dict[str, str | None]:
    return {
        "project_id": image.owner,
        "visibility": image.visibility,
        "protected": str(image.protected),
        "member_id": image.member_id,
    }


def require_change(caller: Caller, policy: Policy, image: Image) -> None:
    """Older Glance files allow every change to anyone, and count on Glance to keep each to its owner."""
    caller.require(policy, **target(image))
    if image.owner is None or image.owner != caller.project_id:
        caller.require(ALL_PROJECTS)
