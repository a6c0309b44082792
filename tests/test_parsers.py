"""Any bytes give each parser a value or one of actorq's errors."""

import contextlib
import random

import pytest

from actorq import ActorqError
from tests.support.parsers import PARSERS

CASES = 400
ODDITIES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'\\%&*!,-./:=?@[]{}#\x8d\xff"),
    *(b"9" * 30, b"9" * 400, b"9" * 5000, b"[" * 1000, b"1e999", b"\\ud800", b"%00", b"!!", b"\xef\xbb\xbf"),
    *(letter.encode() for letter in "²٣İ\u2028℀"),
]


def mutate(sample, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(sample))
        stop = start + chance.choice([0, 0, 1, 4, len(sample)])
        filling = chance.choice([*[chance.choice(ODDITIES)] * 3, b"", chance.randbytes(1), sample[start:stop] * 3])
        sample = sample[:start] + filling + sample[stop:]
    return sample


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_input_gives_a_value_or_a_clear_error(name):
    (read, samples), chance = PARSERS[name], random.Random(name)
    read(samples[0])
    for _ in range(CASES):
        data = mutate(chance.choice(samples), chance)
        try:
            with contextlib.suppress(ActorqError):
                read(data)
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise
