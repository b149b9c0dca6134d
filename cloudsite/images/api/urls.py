from cloudsite.core.http import fallback, route
from cloudsite.core.http.routes import absent
from cloudsite.images.api import data, discovery, images, members
from cloudsite.images.api.service import IMAGE

_IMAGE = "image/v2/images/{image_id}"
_NOT_OFFERED = {
    **dict.fromkeys(("image/v2/metadefs", "image/v2/schemas/metadefs"), "metadata definitions"),
    "image/v2/tasks": "tasks. Import an image by glance-direct",
    "image/v2/cache": "control of the image cache",
    "image/v2/info/stores": "several stores of images",
    _IMAGE + "/locations": "locations of images",
}

urlpatterns = [
    route("image", discovery.Versions, status=300),
    route("image/versions", discovery.Versions, status=200),
    route("image/v2", discovery.Versions, status=200),
    route("image/v2/schemas/{name}", discovery.Schemas),
    route("image/v2/info/import", discovery.ImportMethods),
    route("image/v2/info/usage", discovery.Usage),
    route("image/v2/images", images.Images),
    route(_IMAGE, images.OneImage),
    route(_IMAGE + "/file", data.Data),
    route(_IMAGE + "/import", data.Import),
    route(_IMAGE + "/stage", data.Stage),
    route(_IMAGE + "/tags/{tag}", images.Tag),
    route(_IMAGE + "/actions/deactivate", images.Activation, active=False),
    route(_IMAGE + "/actions/reactivate", images.Activation, active=True),
    route(_IMAGE + "/members", members.Members),
    route(_IMAGE + "/members/{member_id}", members.OneMember),
    route(_IMAGE + "/tasks", data.Tasks),
    *absent(IMAGE, _NOT_OFFERED),
    fallback("image", IMAGE),
]
