"""The whole cloud's volumes in figures, for the metrics, whose view has authorised the caller."""

from django.db.models import Count

from cloudsite.volumes.models import Backend, Quarantine, Volume


def backends() -> list[Backend]:
    return list(Backend.objects.filter(lost=False).order_by("name"))


def by_status() -> list[tuple[str, int]]:
    return list(Volume.objects.values_list("status").annotate(Count("pk")))


def quarantined() -> int:
    return Quarantine.objects.values("attachment").distinct().count()
