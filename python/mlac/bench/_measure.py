"""Takes a shape to a provider's time and error."""

import math
import statistics

import torch

from mlac.bench._families import make_workload
from mlac.bench._inputs import Source
from mlac.bench._providers import describe_failure, load_provider
from mlac.bench._results import Outcome, Overlap
from mlac.bench._selections import measure_union
from mlac.bench._shapes import Shape, count_grouped
from mlac.bench._timing import Pace, time_calls
from mlac.bench._workload import Workload
from mlac.errors import Error

_L2_MULTIPLE = 4
# AMD's chips have up to 256 MiB of cache behind the L2, which PyTorch does not report.
_AMD_COLD_BYTES = 2**30

_latest: dict[Shape, Workload] = {}


def measure(shape: Shape, provider_name: str, device: torch.device, pace: Pace) -> Outcome:
    try:
        provider, workload = load_provider(provider_name), _get_workload(shape, device)
        times, result = time_calls(workload.bind(provider), device, pace)
        error = workload.measure_error(result)
    except Exception as failure:  # Peers raise all kinds, and not all can be pickled.
        raise Error(describe_failure(failure)) from None
    return Outcome(
        "right" if error <= workload.tolerance else "wrong",
        workload.remark(provider),
        us=statistics.median(times),
        replays_us=times,
        error=error if math.isfinite(error) else None,
    )


def measure_overlap(shape: Shape, device: torch.device) -> Overlap | None:
    if (queries := count_grouped(shape)) == 1:
        return None
    return Overlap(queries, measure_union(_get_workload(shape, device).list_selections(), queries))


def _get_workload(shape: Shape, device: torch.device) -> Workload:
    """A peer shares mlac's inputs and reference."""
    if shape not in _latest:
        _latest.clear()  # First, to free its memory.
        torch.manual_seed(0)
        _latest[shape] = make_workload(shape, Source(device, _choose_cold_bytes(device)))
    return _latest[shape]


def _choose_cold_bytes(device: torch.device) -> int:
    if device.type == "cpu":
        return 0
    if torch.version.hip:
        return _AMD_COLD_BYTES
    return _L2_MULTIPLE * int(torch.cuda.get_device_properties(device).L2_cache_size)
