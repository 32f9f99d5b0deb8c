"""Reading JSON without losing a digit."""

from decimal import Decimal
from typing import IO, Any

import msgspec

from rankboard.model import limits
from rankboard.model.errors import InvalidInput, RankboardError

_DECODER = msgspec.json.Decoder(float_hook=Decimal)


def read_list(file: IO[bytes]) -> Any:
    """Parse a JSON file of submissions, which has the same size limit as a request body."""
    if len(document := file.read(limits.BODY_BYTES + 1)) > limits.BODY_BYTES:
        raise InvalidInput(
            f"must be at most {limits.BODY_BYTES:,} bytes; import takes more", "file"
        )
    return exact_json(document, "file")


def exact_json(document: bytes, field: str, malformed: type[RankboardError] = InvalidInput) -> Any:
    """Parse JSON, reading fractions as Decimal. Finer limits are checked where a value is used."""
    try:
        return _DECODER.decode(document)
    except RecursionError:
        raise InvalidInput(f"must nest at most {limits.METADATA_DEPTH} deep", field) from None
    except (ArithmeticError, msgspec.ValidationError):
        raise InvalidInput(
            f"holds a number that is out of range or over {limits.NUMBER_CHARACTERS} characters",
            field,
        ) from None
    except ValueError as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        raise malformed(f"must be JSON in UTF-8, with finite numbers ({cause})", field) from None
