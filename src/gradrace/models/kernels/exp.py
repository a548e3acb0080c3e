"""An exponential that LLVM can vectorize, which the C library's is not."""

import math

import numpy as np

from gradrace.compile.jit import jitable

LOG2_E = 1 / math.log(2)
LN2_HIGH = 0.693145751953125  # few bits, so that its product with k is exact
LN2_LOW = 1.4286068203094173e-06
ROUNDER = 1.5 * 2**52 + 1023  # adding it rounds to an integer, left as an exponent in the low bits
TAYLOR = tuple(1 / math.factorial(k) for k in range(12))  # to 1e-14, for |r| up to ln(2) / 2


@jitable(fastmath={"contract"}, forceinline=True)
def exp_negative(x: float) -> float:
    """exp(x) for x <= 0, as 2**k exp(r). It is 0 below -708, where floats run out of digits."""
    rounded = x * LOG2_E + ROUNDER
    k = rounded - ROUNDER
    r = (x - k * LN2_HIGH) - k * LN2_LOW
    c, r2 = TAYLOR, r * r  # by Estrin's scheme, whose terms do not wait for each other
    low = (c[0] + c[1] * r) + (c[2] + c[3] * r) * r2
    middle = (c[4] + c[5] * r) + (c[6] + c[7] * r) * r2
    high = (c[8] + c[9] * r) + (c[10] + c[11] * r) * r2
    series = low + (middle + high * (r2 * r2)) * (r2 * r2)
    power_of_two = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -708.0 else series * power_of_two
