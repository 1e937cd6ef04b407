"""Blind mutants of a seed: what any fuzzer tries in its first second."""

import random

_EXTREMES = b"\x00\x01\x7f\x80\xff"
_LONGEST_PIECE = 32


def _edit(data: bytearray, chance: random.Random) -> None:
    at = chance.randrange(len(data))
    start = chance.randrange(len(data))
    piece = data[start : start + chance.randint(1, _LONGEST_PIECE)]
    match chance.randrange(8):
        case 0:
            data[at] ^= 1 << chance.randrange(8)
        case 1:
            data[at] = chance.randrange(256)
        case 2:
            data[at] = chance.choice(_EXTREMES)
        case 3:
            data[at] = (data[at] + chance.randint(-16, 16)) % 256
        case 4:
            del data[at : at + len(piece)]
        case 5:
            data[at:at] = piece
        case 6:
            data[at : at + len(piece)] = piece
        case _:
            del data[at + 1 :]


def mutant_of(seed: bytes, chance: random.Random) -> bytes:
    data = bytearray(seed)
    for _ in range(chance.choice((1, 1, 2, 4))):
        if data:
            _edit(data, chance)
    return bytes(data)
