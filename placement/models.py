"""Placement's tables. Standard traits and resource classes have no rows: they are constants."""

from django.db import models


class ResourceProvider(models.Model):
    uuid = models.CharField(max_length=36)
    name = models.CharField(max_length=200)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    generation = models.BigIntegerField(default=0)
    # Private. Unlike the generation it moves on every change; see store/snapshot.py.
    revision = models.BigIntegerField(db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        # Not `unique=True`, which adds an index for LIKE that every claim would have to update.
        constraints = (
            models.UniqueConstraint(fields=["uuid"], name="placement_one_provider_uuid"),
            models.UniqueConstraint(fields=["name"], name="placement_one_provider_name"),
        )

    def __str__(self) -> str:
        return self.name


class DeletedProvider(models.Model):
    """Tells other processes' snapshots that a provider is gone. Kept for a day."""

    uuid = models.CharField(max_length=36)
    revision = models.BigIntegerField(db_index=True)
    deleted_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.uuid


class Inventory(models.Model):
    provider = models.ForeignKey(ResourceProvider, models.CASCADE, related_name="inventories", db_index=False)
    resource_class = models.CharField(max_length=255)
    total = models.IntegerField()
    reserved = models.IntegerField()
    min_unit = models.IntegerField()
    max_unit = models.IntegerField()
    step_size = models.IntegerField()
    allocation_ratio = models.FloatField()
    # The sum of its allocations, changed only under the provider's lock.
    used = models.BigIntegerField(default=0)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["provider", "resource_class"], name="placement_one_inventory"),
            models.CheckConstraint(condition=models.Q(used__gte=0), name="placement_used_is_not_negative"),
        )

    def __str__(self) -> str:
        return f"{self.total} {self.resource_class}"


class ProviderTrait(models.Model):
    provider = models.ForeignKey(ResourceProvider, models.CASCADE, related_name="traits", db_index=False)
    name = models.CharField(max_length=255)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["provider", "name"], name="placement_one_trait"),)

    def __str__(self) -> str:
        return self.name


class ProviderAggregate(models.Model):
    """An aggregate is only a UUID that providers have in common, so making one cannot race."""

    provider = models.ForeignKey(ResourceProvider, models.CASCADE, related_name="aggregates", db_index=False)
    uuid = models.CharField(max_length=36)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["provider", "uuid"], name="placement_one_aggregate"),)

    def __str__(self) -> str:
        return self.uuid


class CustomName(models.Model):
    class Kind(models.TextChoices):
        TRAIT = "trait"
        RESOURCE_CLASS = "resource class"

    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=255)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["kind", "name"], name="placement_one_custom_name"),)

    def __str__(self) -> str:
        return self.name


class Consumer(models.Model):
    """Exists for as long as it has allocations."""

    uuid = models.CharField(max_length=36, primary_key=True)
    project_id = models.CharField(max_length=255)
    user_id = models.CharField(max_length=255)
    type = models.CharField(max_length=255, null=True)  # Null is "unknown".
    generation = models.BigIntegerField(default=1)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(null=True)  # null until its second write

    class Meta:
        indexes = (models.Index(fields=["project_id"], name="consumers_by_project"),)

    def __str__(self) -> str:
        return self.uuid


class FormerConsumer(models.Model):
    """The last generation of a consumer whose record has gone. Its next record goes on from there."""

    uuid = models.CharField(max_length=36, primary_key=True)
    generation = models.BigIntegerField()

    def __str__(self) -> str:
        return self.uuid


class Allocation(models.Model):
    # Not a foreign key: imported allocations may have no consumer record yet.
    consumer_uuid = models.CharField(max_length=36)
    inventory = models.ForeignKey(Inventory, models.PROTECT, related_name="allocations")
    amount = models.IntegerField()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["consumer_uuid", "inventory"], name="placement_one_allocation"),
        )

    def __str__(self) -> str:
        return f"{self.amount} for {self.consumer_uuid}"
