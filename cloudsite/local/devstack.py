"""The data that tools written for DevStack expect. Each step adds what is missing, and can be run again."""

from django.db.models import QuerySet

from cloudsite.core import qcow2
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import SYSTEM
from cloudsite.identity.actions import grants, projects, users
from cloudsite.identity.actions.logins import Named
from cloudsite.identity.models import Project, Role, User
from cloudsite.images import seed as image_seed
from cloudsite.images.models import Image, Status, Visibility
from cloudsite.images.store import images, uploads
from cloudsite.local import tempest_conf
from cloudsite.local.folder import Cloud, Folder
from cloudsite.local.logins import ALT_USER
from cloudsite.network import backend, extensions
from cloudsite.network import seed as network_seed
from cloudsite.network.models import Network
from cloudsite.volumes import versions as volume_versions
from compute import seed as compute_seed
from compute import versions as compute_versions
from compute.models import Flavor

IMAGE = "cirros-stand-in"
_ABOUT_IMAGE = "A stand-in for CirrOS: it boots, says so on its serial port, and halts."
_OURS = "Made by `up --devstack`."
"""It tells a user or project that an interrupted start left from one that somebody else made."""


def seed_admin() -> None:
    """As in DevStack, `source openrc admin` is an admin in the project demo."""
    _grant("admin", "demo", "admin")


def seed_alt_user(password: str) -> None:
    user = Named(name=ALT_USER).among(User.objects.all())
    project = Named(name=ALT_USER).among(Project.objects.all())
    if (user and user.extra.get("description") != _OURS) or (project and project.description != _OURS):
        raise Conflict(f"It has a user or project {ALT_USER} of your own. Rename that to get devstack-alt.")
    project = project or projects.create(SYSTEM, ALT_USER, description=_OURS)
    if not user:
        about = {"description": _OURS}
        users.create(SYSTEM, ALT_USER, password=password, default_project_id=project.id, extra=about)
    _grant(ALT_USER, ALT_USER, "member")
    _grant("admin", ALT_USER, "admin")


def seed_flavors() -> None:
    compute_seed.seed_flavors([*compute_seed.FLAVORS, compute_seed.XLARGE])


def seed_image() -> None:
    """Tools take the first image whose name begins with cirros, so a real one gets no rival."""
    if _cirros().exists():
        return
    with images.locked(images.ensure_public(IMAGE, _admin_project()).id) as image:
        images.update(image, {"disk_format": "qcow2", "properties": {"description": _ABOUT_IMAGE}})
    sector = image_seed.boot_sector("Cloudsite booted a stand-in for CirrOS.")
    uploads.receive(image.id, [qcow2.disk(2**20, sector)], take_over=True, within_quota=False)


def seed_networks() -> None:
    backend.require("The network public")
    network_seed.seed_public(_admin_project())


def tempest_sections(folder: Folder, cloud: Cloud, url: str) -> tempest_conf.Sections:
    """From what the cloud holds now."""
    found = [*_cirros()[:1], *_public_images().filter(name__in=image_seed.NAMES).order_by("-name")]
    flavors = Flavor.objects.filter(name__in=("m1.tiny", "m1.small")).order_by("-name")
    public = Network.objects.filter(name="public", external=True).first() if backend.can_route() else None
    return tempest_conf.sections(
        url=url,
        admin_password=cloud.admin_password,
        image_ids=[str(image.id) for image in found],
        flavor_ids=[flavor.flavorid for flavor in flavors],
        public_network_id=str(public.id) if public else "",
        network_extensions=list(extensions.offered()),
        compute_version=str(compute_versions.VERSIONS.maximum),
        volume_version=str(volume_versions.VERSIONS.maximum),
        hosts=cloud.hosts or 1,
        lock_path=str(folder.path / "tempest-locks"),
    )


def _public_images() -> QuerySet[Image]:
    return Image.objects.filter(visibility=Visibility.PUBLIC, status=Status.ACTIVE)


def _cirros() -> QuerySet[Image]:
    return _public_images().filter(name__startswith="cirros").order_by("-created_at")


def _grant(user: str, project: str, role: str) -> None:
    grants.grant(SYSTEM, _id_of(User, user), _id_of(Project, project), _id_of(Role, role))


def _admin_project() -> str:
    return _id_of(Project, "admin")


def _id_of(model: type[User | Project | Role], name: str) -> str:
    if found := model.objects.filter(name=name).first():
        return found.id
    raise Conflict(f"It has no {model.__name__.lower()} {name}. Create one.")
