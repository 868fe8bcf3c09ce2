"""MT19937-64 draws CNTK's initial weights and its shuffle. NumPy has only the 32-bit one."""

import numpy as np
from numpy.typing import NDArray

_WORDS, _HALF = 312, 156
_LOW_BITS = np.uint64(2**31 - 1)
_MATRIX = np.array([0, 0xB5026F5AA96619E9], np.uint64)


class MersenneTwister64:
    """This is C++'s `std::mt19937_64`, whose standard fixes the 10,000th value of the default seed:

    >>> int(MersenneTwister64(5489).take(10_000)[-1])
    9981545732273789042
    """

    def __init__(self, seed: int) -> None:
        state = [seed % 2**64]
        for index in range(1, _WORDS):
            state.append((6364136223846793005 * (state[-1] ^ (state[-1] >> 62)) + index) % 2**64)
        self._recent = np.array(state, np.uint64)

    def take(self, count: int) -> NDArray[np.uint64]:
        """Give the next `count` outputs."""
        words = np.concatenate([self._recent, np.empty(count, np.uint64)])
        # A word depends on those 156, 311 and 312 places back, so 156 can be made at once.
        for start in range(0, count, _HALF):
            end = min(start + _HALF, count)
            high = words[start:end]
            mixed = high ^ ((high ^ words[start + 1 : end + 1]) & _LOW_BITS)
            twisted = (mixed >> 1) ^ _MATRIX.take((mixed & 1).view(np.int64))
            words[start + _WORDS : end + _WORDS] = words[start + _HALF : end + _HALF] ^ twisted
        self._recent = words[-_WORDS:].copy()
        output = words[_WORDS:]
        output ^= (output >> 29) & 0x5555555555555555
        output ^= (output << 17) & 0x71D67FFFEDA60000
        output ^= (output << 37) & 0xFFF7EEE000000000
        output ^= output >> 43
        return output
