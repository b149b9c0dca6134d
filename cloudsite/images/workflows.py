from itertools import islice

from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.images import store
from cloudsite.images.models import Image, Status

_BATCH = 500


class Sweep(Reconciler):
    """Remove the files that a crash left behind, in a delete or when one upload replaced another.

    A row names its upload before the file exists, and never names it again once it has let go. So a file
    that is seen first, and that its row does not name afterwards, is of no use for good.
    """

    kind = "images.sweep"
    work_class = WorkClass.BULK

    def interval(self) -> float:
        return 3600.0

    def reconcile(self) -> None:
        files = store.files()
        while batch := list(islice(files, _BATCH)):
            rows = Image.objects.only("status", "upload_id").in_bulk({image_id for image_id, _ in batch})
            for image_id, upload_id in batch:
                # A file with no row is left alone: this database may be an older backup.
                image = rows.get(image_id)
                if image and (image.status == Status.DELETED or image.upload_id != upload_id):
                    store.remove(image_id, upload_id)
