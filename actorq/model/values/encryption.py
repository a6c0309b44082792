"""The keys, and the encryption of hints that hold secrets.

A value's JSON has only a placeholder for each secret, so it is safe to show. The secrets are in its hints, which
become `["encrypted", key id, base64 of nonce and ciphertext]`. The cipher is AES-256-GCM-SIV (RFC 8452), which stays
safe if a nonce repeats, so one key may encrypt any number of jobs.
"""

import base64
import binascii
import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterator
from typing import Any

from actorq.model.errors import ConfigError, MissingExtra
from actorq.model.settings import read_setting
from actorq.model.values.refusals import NoJsonForm, Refused

VARIABLE = "ACTORQ_SECRET_KEYS"
KEY_BYTES = 32
NONCE_BYTES = 12
# Hints are padded to a multiple of this, so that their size does not give away the length of a password.
PADDING = 64

_START = b'["encrypted","'
_ENCRYPTED = re.compile(rb'\["encrypted","([0-9a-f]{12})","([A-Za-z0-9+/=]+)"\]')
_KEY = re.compile(r"[A-Za-z0-9_+/-]{43}=")

# The keys that open harnesses have made, for use while no real one is set.
_temporary_keys: list[str] = []


class NoKey(NoJsonForm):
    """A secret cannot be written, since this process has no key."""

    def __init__(self) -> None:
        fix = f"Set {VARIABLE} to a key from `actorq keygen`, here and in the workers."
        super().__init__("holds a secret, and this process has no key to encrypt it", fix)


class MissingKey(Refused):
    """A secret was encrypted with a key that this process lacks. Another process may have it."""

    def __init__(self, key_id: str) -> None:
        super().__init__(f"is encrypted with key {key_id}, which this process lacks", f"Add that key to {VARIABLE}.")
        self.key_id = key_id


def new_key() -> str:
    return base64.urlsafe_b64encode(os.urandom(KEY_BYTES)).decode()


def ciphers() -> dict[bytes, Any]:
    """This process's ciphers by key id. The first is the one that encrypts."""
    configured = _configured(os.environ.get(VARIABLE) or os.environ.get(f"{VARIABLE}_FILE"))
    return configured or (_parse(_temporary_keys[0]) if _temporary_keys else {})


@contextlib.contextmanager
def temporary_key(key: str) -> Iterator[None]:
    """Use this key inside the block, unless one is configured."""
    _temporary_keys.append(key)
    try:
        yield
    finally:
        _temporary_keys.remove(key)


def is_encrypted(data: bytes) -> bool:
    """Whether hints, or a message that holds some, have a secret."""
    return _START in data and _ENCRYPTED.search(data) is not None


def encrypt(hints: bytes, nonce: bytes = b"") -> bytes:
    for key_id, cipher in ciphers().items():
        nonce = nonce or os.urandom(NONCE_BYTES)
        ciphertext = cipher.encrypt(nonce, hints + b" " * (-len(hints) % PADDING), key_id)
        return b'%b%b","%b"]' % (_START, key_id, base64.b64encode(nonce + ciphertext))
    raise NoKey


def decrypted(hints: bytes) -> bytes:
    """The hints of a value or of a call, in the clear. They serve to compare secrets, and must never be stored."""
    return _ENCRYPTED.sub(_decrypt, hints)


def repeatable(hints: bytes) -> bytes:
    """The same hints, encrypted alike in every process. That shows whether two secrets are equal, and no more."""
    return _ENCRYPTED.sub(lambda found: encrypt(_decrypt(found), bytes(NONCE_BYTES)), hints)


def missing_key(hints: bytes) -> str:
    """The id of a key that these hints need and this process lacks, or else the empty string."""
    return next((found[1].decode() for found in _ENCRYPTED.finditer(hints) if found[1] not in ciphers()), "")


def _decrypt(found: re.Match[bytes]) -> bytes:
    if (cipher := ciphers().get(found[1])) is None:
        raise MissingKey(found[1].decode())
    from cryptography.exceptions import InvalidTag

    try:
        data = base64.b64decode(found[2])
        hints: bytes = cipher.decrypt(data[:NONCE_BYTES], data[NONCE_BYTES:], found[1])
    except (InvalidTag, ValueError, binascii.Error):
        raise Refused("holds a secret that was changed after it was encrypted", "Enqueue it again.") from None
    return hints.rstrip(b" ")


@functools.lru_cache(maxsize=1)
def _configured(_setting: str | None) -> dict[bytes, Any]:
    """Takes the variable's value only so that a change is noticed. A file is read once."""
    return _parse(read_setting(VARIABLE))


@functools.lru_cache(maxsize=4)
def _parse(listed: str) -> dict[bytes, Any]:
    found = {}
    for number, text in enumerate(listed.replace(",", " ").split(), 1):
        if not _KEY.fullmatch(text):
            raise ConfigError(
                f"Key {number} in {VARIABLE} is not {KEY_BYTES} bytes in base64. "
                "Make each key with `actorq keygen`, and put commas or line breaks between them."
            )
        with MissingExtra.guard("secrets"):
            from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV

        key = base64.urlsafe_b64decode(text)
        found[hashlib.blake2b(key, digest_size=6, person=b"actorq key id").hexdigest().encode()] = AESGCMSIV(key)
    return found
