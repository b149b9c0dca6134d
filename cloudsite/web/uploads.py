"""Django copies a form's files to disk before any view or CSRF check has run. This says how much it may."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadhandler import FileUploadHandler

from cloudsite.core.http.bodies import MAX_BODY
from cloudsite.images.drivers.files import MAX_SIZE
from cloudsite.web import login


class LengthCheck(FileUploadHandler):
    """First of the `FILE_UPLOAD_HANDLERS`. It leaves the storing to the others."""

    def handle_raw_input(self, input_data: Any, META: Any, content_length: int, *_: Any, **__: Any) -> None:
        beyond_fields = content_length - MAX_BODY.value
        if beyond_fields <= 0:
            return
        if beyond_fields > MAX_SIZE.value or self.request is None or login.caller_of(self.request) is None:
            raise RequestDataTooBig("The form is too large, or its sender is not logged in.")

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes:
        return raw_data

    def file_complete(self, file_size: int) -> None:
        return None
