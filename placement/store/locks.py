"""Provider locks. Every change to a provider starts by taking one, which also stamps its revision."""

from collections.abc import Collection
from typing import NamedTuple

from placement.errors import GenerationConflict, NoSuchProvider
from placement.store import sql


class Locked(NamedTuple):
    id: int
    uuid: str
    generation: int  # after the change


def locking(uuids: Collection[str], advance: Collection[str] = ()) -> sql.Statement:
    """Locks those of the providers that exist, and raises the generation of those in `advance`.

    It is one statement that locks in id order, so two writers cannot deadlock.
    """
    in_order = "ORDER BY id FOR NO KEY UPDATE" if sql.on_postgres() else ""
    return (
        f"""UPDATE placement_resourceprovider
            SET revision = {sql.new_revision()}, updated_at = CURRENT_TIMESTAMP,
                generation = generation + CASE WHEN uuid IN ({sql.marks(advance)}) THEN 1 ELSE 0 END
            WHERE id IN (SELECT id FROM placement_resourceprovider
                         WHERE uuid IN ({sql.marks(uuids)}) {in_order})
            RETURNING id, CAST(uuid AS text), generation""",
        [*advance, *uuids],
    )


def lock_providers(uuids: Collection[str], advance: Collection[str] = ()) -> dict[str, Locked]:
    return {row[1]: Locked(*row) for row in sql.run(*locking(uuids, advance))}


def lock_provider(uuid: str, expected: int | None = None, *, advance: bool = True) -> Locked:
    """Lock one provider, which must be at the `expected` generation if one is given."""
    provider = lock_providers([uuid], [uuid] if advance else []).get(uuid)
    if provider is None:
        raise NoSuchProvider(uuid)
    check_generation(uuid, provider.generation - advance, expected)
    return provider


def check_generation(uuid: str, actual: int, expected: int | None) -> None:
    if expected is not None and expected != actual:
        raise GenerationConflict(
            f"resource provider generation conflict for provider {uuid}: "
            f"actual: {actual}, given: {expected}. Resource provider's generation already "
            "changed. Please update the generation and try again."
        )
