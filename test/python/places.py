"""Where the edge rules are tested.

A place is a device, a colon, the value of MLAC_TARGET, and after a slash any MLAC_SCHEDULE.
"""

import mmap
import os

import pytest
import torch

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
MAP_NORESERVE = 0x4000

NATIVE = ["cpu:", "cuda:", "cuda:sm_80"]
SIMULATED = [
    f"cpu:{target}"
    for target in ("sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_120a", "gfx942", "gfx950")
]
# One chip for each kind of matrix instruction.
FAMILIES = [*NATIVE, "cpu:sm_80", "cpu:sm_90a", "cpu:sm_100a", "cpu:gfx942", "cpu:gfx950"]
TENSOR_MEMORY = "cpu:sm_100a/tensor-memory"

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def name_place(place):
    return place.strip(":")


def enter(place, monkeypatch):
    """Returns the device, or skips the test."""
    place, _, schedule = place.partition("/")
    device, target = place.split(":")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    if device == "cuda" and target and torch.version.hip:
        pytest.skip("needs an NVIDIA GPU")
    monkeypatch.setenv("MLAC_TARGET", target)
    if schedule:
        monkeypatch.setenv("MLAC_SCHEDULE", schedule)
    return device


def is_simulated(device):
    return torch.device(device).type == "cpu" and bool(os.environ["MLAC_TARGET"])


def sample_blocks(monkeypatch):
    """Has the simulator run a few of many blocks. The last alone may have no work."""
    monkeypatch.setenv("MLAC_SIM_PROCESSORS", "1024")
    monkeypatch.setenv("MLAC_SIM_SAMPLE", "24")


def find_written_rows(out):
    """The rows of `out` that are no longer NaN. Only the simulator may leave any."""
    rows = (~out.isnan().flatten(1).all(1)).nonzero()[:, 0].cpu()
    assert is_simulated(out.device) or len(rows) == len(out)
    assert rows[0] == 0
    assert rows[-1] > len(out) * 65_536 / 70_000
    return rows


def spread(tensor, gap):
    """A copy whose rows are `gap` bytes apart. On the host only they take memory."""
    size = (len(tensor) - 1) * gap + tensor[0].nbytes
    if tensor.is_cpu:
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | MAP_NORESERVE)
        memory = torch.frombuffer(pages, dtype=tensor.dtype)
    else:
        memory = tensor.new_empty(size // tensor.itemsize)
    strides = (gap // tensor.itemsize, *tensor.stride()[1:])
    return memory.as_strided(tensor.shape, strides).copy_(tensor)


def as_bytes(tensor):
    return tensor.contiguous().flatten().view(torch.uint8)


def assert_same_bits(first, second):
    for one, other in zip(first, second, strict=True):
        assert torch.equal(as_bytes(one), as_bytes(other))
