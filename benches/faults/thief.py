"""thief.py FACTOR: takes so much of its core that a fuzzer there is that many times slower."""

import sys
import time

_TURN_SECONDS = 0.02

if __name__ == "__main__":
    share, start = 1 - 1 / float(sys.argv[1]), time.monotonic()
    while True:
        while time.process_time() < share * (time.monotonic() - start):
            pass
        time.sleep(_TURN_SECONDS)
