"""`Secret`, which marks a value that must be encrypted wherever it is stored, and never shown."""

import importlib
from typing import Any, Generic, TypeVar, get_args

from actorq.model.masking import note_revealed

T_co = TypeVar("T_co", covariant=True)

# What stands for a secret in JSON and in a repr. Pydantic writes the same for its own.
PLACEHOLDER = "**********"


class Secret(Generic[T_co]):
    """An argument or a result that is encrypted before it leaves the process. `get()` gives the value."""

    __slots__ = ("_value",)

    def __init__(self, value: T_co) -> None:
        self._value = value

    def get(self) -> T_co:
        note_revealed(self._value)
        return self._value

    def __repr__(self) -> str:
        return f"Secret({PLACEHOLDER!r})"

    def __str__(self) -> str:
        return PLACEHOLDER

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and bool(self._value == other._value)

    def __hash__(self) -> int:
        return hash(self._value)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """As a field of a model it takes a Secret or a bare value, as Pydantic's own secrets do."""
        schemas = importlib.import_module("pydantic_core").core_schema
        return schemas.no_info_wrap_validator_function(
            lambda given, check: cls(check(given._value if isinstance(given, Secret) else given)),
            handler.generate_schema((*get_args(source), Any)[0]),
            serialization=schemas.plain_serializer_function_ser_schema(str, when_used="json"),
        )


def is_secret(cls: type) -> bool:
    """Whether it is `Secret`, or one of Pydantic's such as `SecretStr`."""
    return hasattr(cls, "get_secret_value") or Secret in cls.__mro__


def reveal(secret: Any) -> Any:
    return secret._value if isinstance(secret, Secret) else secret.get_secret_value()
