from http import HTTPStatus
from typing import Any

from cloudsite.core.errors import CloudError
from cloudsite.core.http import ApiRequest, ApiView, Service


class ImageService(Service):
    def error_body(self, error: CloudError, request: ApiRequest) -> Any:
        title = HTTPStatus(error.status).phrase
        return {"message": error.message, "code": f"{error.status} {title}", "title": title}


IMAGE = ImageService("image")


class ImageView(ApiView):
    service = IMAGE
