"""Answer with a file of any size. The kernel sends it, so it takes no memory and holds no turn."""

from pathlib import Path

from django.http import FileResponse


def download(path: Path, name: str, **headers: str) -> FileResponse:
    """Raises `FileNotFoundError`."""
    response = FileResponse(
        path.open("rb"),
        as_attachment=True,
        filename=name,
        content_type="application/octet-stream",
        headers=headers,
    )
    response.block_size = 2**20
    return response
