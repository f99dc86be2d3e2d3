"""Writes and prints safetensors files without the help of mla-run.

tensors.py write FILE NAME:DTYPE:SHAPE:OFFSET=VALUE,...   unlisted elements are 0
tensors.py raw FILE HEADER DATA_BYTES
tensors.py print FILE
"""

import json
import math
import struct
import sys
from pathlib import Path

# FP8 prints as its codes.
CODES = {"F16": "e", "F32": "f", "I8": "b", "I32": "i", "F8_E4M3FNUZ": "B"}


def write_file(path, header, data):
    header = header.encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + data)


def write(path, *tensors):
    header, data = {"__metadata__": {"note": '[[[[[[[[[[[[[[[[[["'}}, b""
    for tensor in tensors:
        name, dtype, shape, elements = tensor.split(":")
        sizes = [int(size) for size in shape.split("x") if size]
        values = [0] * math.prod(sizes)
        for element in filter(None, elements.split(",")):
            offset, value = element.split("=")
            values[int(offset)] = json.loads(value)
        packed = struct.pack(f"<{len(values)}{CODES[dtype]}", *values)
        offsets = [len(data), len(data) + len(packed)]
        header[name] = {"dtype": dtype, "shape": sizes, "data_offsets": offsets}
        data += packed
    write_file(path, json.dumps(header), data)


def raw(path, header, size):
    write_file(path, header, bytes(int(size)))


def show(path):
    contents = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", contents)[0]
    for name, entry in sorted(json.loads(contents[8:start]).items()):
        begin, end = (start + offset for offset in entry["data_offsets"])
        code = CODES[entry["dtype"]]
        assert begin % struct.calcsize(code) == 0, f"{name} is misaligned"
        values = [value for (value,) in struct.iter_unpack(code, contents[begin:end])]
        nonzero = [f"{offset}={value:.5g}" for offset, value in enumerate(values) if value]
        print(
            name, entry["dtype"], entry["shape"], f"{min(values):.5g}..{max(values):.5g}", end=" "
        )
        print(*nonzero[:8])


if __name__ == "__main__":
    command, path, *arguments = sys.argv[1:]
    {"write": write, "raw": raw, "print": show}[command](Path(path), *arguments)
