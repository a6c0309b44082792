"""Arguments and results as JSON, and the hints that turn that JSON back into the values that were given.

`ValueType` holds the rule: a value arrives as it was, or is refused. `kinds.py` lists the types that are built in.
"""

from actorq.model.values.arguments import encode_arguments, join_arguments, refuse_argument
from actorq.model.values.encoding import (
    CODEC_ERRORS,
    DEFAULT_MAX_BYTES,
    HIGHEST_MAX_BYTES,
    MAX_DEPTH,
    MAX_META_BYTES,
    check_depth,
    decoder,
    encode,
    encode_finite,
    leaves,
    too_large,
)
from actorq.model.values.encryption import MissingKey, is_encrypted
from actorq.model.values.hints import adds_data
from actorq.model.values.refusals import BareSecret, NoJsonForm, Refused, UnknownType
from actorq.model.values.unset import fields_set_to_default
from actorq.model.values.value_type import AS_WRITTEN, ValueType, read_untyped
from actorq.model.values.writing import Codecs

__all__ = [
    "AS_WRITTEN",
    "CODEC_ERRORS",
    "DEFAULT_MAX_BYTES",
    "HIGHEST_MAX_BYTES",
    "MAX_DEPTH",
    "MAX_META_BYTES",
    "BareSecret",
    "Codecs",
    "MissingKey",
    "NoJsonForm",
    "Refused",
    "UnknownType",
    "ValueType",
    "adds_data",
    "check_depth",
    "decoder",
    "encode",
    "encode_arguments",
    "encode_finite",
    "fields_set_to_default",
    "is_encrypted",
    "join_arguments",
    "leaves",
    "read_untyped",
    "refuse_argument",
    "too_large",
]
