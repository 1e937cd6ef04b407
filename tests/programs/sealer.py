"""As sealed.c with -DMUTATOR, for AFL_PYTHON_MODULE."""

SEAL = 8
WORD = (1 << 64) - 1


def init(seed):
    pass


def deinit():
    pass


def fuzz_count(data):
    return 0


def fuzz(data, other, max_size):
    return data


def post_process(data):
    total = 1
    for byte in data[SEAL:]:
        total = (total ^ total >> 29 ^ byte) * 0x9E3779B97F4A7C15 & WORD
    return bytearray(total.to_bytes(SEAL, "little") + data[SEAL:])
