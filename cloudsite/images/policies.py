"""Glance's policy names. A policy's `project_id` is the image's owner."""

from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, SERVICE, Policy, has_role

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
USAGE = Policy("get_usage", _READER, "Show the image quotas of the caller's project, and their use.")
