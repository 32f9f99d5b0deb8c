"""The version of what is stored. Every kind of store, and the backup, has the same one."""

from rankboard.model.errors import IncompatibleStore

FORMAT = 3


def upgrades(found: object, what: str) -> range:
    """Return the formats to upgrade through, in order, for data that is in format `found`."""
    if not isinstance(found, int) or not 1 <= found <= FORMAT:
        raise IncompatibleStore(
            f"{what} is in format {found}, and this rankboard reads formats 1 to {FORMAT};"
            " upgrade rankboard"
        )
    return range(found + 1, FORMAT + 1)
