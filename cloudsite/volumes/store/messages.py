"""The causes of failures, which their owners read for a month."""

from datetime import timedelta

from django.utils import timezone

from cloudsite.core import context
from cloudsite.volumes.models import Message, Snapshot, Stored

KEPT_FOR = timedelta(days=30)


def tell(about: Stored, action: str, text: str) -> None:
    Message.objects.create(
        project_id=about.project_id,
        resource_type="VOLUME_SNAPSHOT" if isinstance(about, Snapshot) else "VOLUME",
        resource_id=about.id,
        action=action,
        text=text,
        request_id=context.current().request_id,
    )


def latest(about: Stored) -> str | None:
    return (
        Message.objects.filter(resource_id=about.id)
        .order_by("created_at")
        .values_list("text", flat=True)
        .last()
    )


def delete(message: Message) -> None:
    Message.objects.filter(pk=message.pk).delete()


def expire() -> None:
    Message.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
