"""Writes f32 rows that are hard to encode, as a safetensors file.

hard_rows.py FILE SHAPE
"""

import json
import math
import random
import struct
import sys
from pathlib import Path

path, sizes = sys.argv[1:]
shape = [int(size) for size in sizes.split("x")]
rng = random.Random(0)
SPECIAL = [0.0, -0.0, math.inf, -math.inf, math.nan, 1e-45, -1e-9, 1.0]


def short(exponent):
    """Few bits, so that quotients are often ties and scales exact powers of two."""
    return math.ldexp(rng.randint(-56, 56), exponent - rng.choice([0, 0, 0, 3, 9, 15]))


# Each makes one element of a row, from the row's own exponent.
KINDS = [
    short,
    lambda exponent: math.ldexp(rng.gauss(0, 1), exponent),
    lambda exponent: short(exponent * 10 - 20),
    lambda exponent: math.ldexp(rng.gauss(0, 1), exponent - 128),
    lambda _: rng.choice([0.0, -0.0]),
    lambda exponent: rng.choice(SPECIAL) if rng.random() < 0.03 else short(exponent),
    lambda _: struct.unpack("f", rng.randbytes(4))[0],
]

data = b""
for row in range(math.prod(shape[:-1])):
    kind, exponent = KINDS[row % len(KINDS)], rng.randint(-12, 12)
    data += struct.pack(f"<{shape[-1]}f", *(kind(exponent) for _ in range(shape[-1])))
entry = {"dtype": "F32", "shape": shape, "data_offsets": [0, len(data)]}
header = json.dumps({"rows": entry}).encode()
Path(path).write_bytes(struct.pack("<Q", len(header)) + header + data)
