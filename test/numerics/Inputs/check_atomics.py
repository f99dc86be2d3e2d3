"""Runs a program that uses atomics, and compares its results with NumPy's.

check_atomics.py merge|add|update COMMAND...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal


def read(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        begin, end = (start + offset for offset in entry["data_offsets"])
        dtype = {"F32": np.float32, "I32": np.int32}[entry["dtype"]]
        tensors[name] = np.frombuffer(data[begin:end], dtype).reshape(entry["shape"])
    return tensors


def merge(given, found):
    assert_array_equal(found["out"], np.cumsum(2 * given["x"], axis=0)[-1])
    assert_array_equal(found["finished"], 0)


def add(given, found):
    keys = len(given["counts"])
    listed = (given["rows"] >= 0) & (given["rows"] < keys)
    rows, terms = given["rows"][listed], given["x"][listed]
    counts = np.bincount(rows, minlength=keys)
    assert counts.max() > 1
    assert_array_equal(found["counts"], given["counts"] + counts)

    exact = given["gradient"].astype(np.float64)
    size = np.abs(exact)
    np.add.at(exact, rows, terms)
    np.add.at(size, rows, np.abs(terms))
    # In any order, each addition rounds by at most half an ulp of the sum of magnitudes.
    assert (np.abs(found["gradient"] - exact) <= counts[:, None] * size * 2.0**-24).all()


def update(given, found):
    values, before, after = given["values"], given["state"], found["state"]
    exchanged, largest = found["seen"].T
    assert sorted([*exchanged, after[0]]) == sorted([*values, before[0]])
    assert (np.maximum(values, before[2]) <= largest).all()
    assert (largest <= after[2]).all()
    kinds = [(np.add, np.int32), (np.maximum, np.int32), (np.minimum, np.int32)]
    kinds += [(kind, np.uint32) for kind in (np.maximum, np.minimum)]
    kinds += [(kind, np.int32) for kind in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)]
    for index, (kind, dtype) in enumerate(kinds, 1):
        expected = kind.reduce(np.append(values, before[index]).view(dtype))
        assert after.view(dtype)[index] == expected, kind
    # `sum` starts as an integer, so no addition rounds.
    assert found["sum"] == given["sum"] + values.sum()


name, *command = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    inputs, results = Path(folder, "inputs"), Path(folder, "results")
    subprocess.run([*command, f"--save-inputs={inputs}", "-o", results], check=True)
    {"merge": merge, "add": add, "update": update}[name](read(inputs), read(results))
print(name, "is right")
