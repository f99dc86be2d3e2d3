"""Times a list of calls."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

Calls = Sequence[Callable[[], Any]]


class Pace(NamedTuple):
    replays: int
    rest: float
    """Seconds before each pair of replays, in which a throttled chip recovers."""


def time_calls(calls: Calls, device: torch.device, pace: Pace) -> tuple[list[float], Any]:
    """Each replay's microseconds for a call, and what the last timed call gave."""
    calls[-1]()  # Compiles, and builds a peer's schedule, which a graph could not hold.
    seconds, result = (_time_graph if device.type == "cuda" else _time_host)(calls, pace)
    return [1e6 * each / len(calls) for each in seconds], result


def _run(calls: Calls) -> Any:
    for call in calls[:-1]:
        call()
    return calls[-1]()


def _time_graph(calls: Calls, pace: Pace) -> tuple[list[float], Any]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = _run(calls)
    # The memory may still hold another provider's right answer.
    for tensor in [result] if isinstance(result, Tensor) else result:
        tensor.fill_(torch.nan if tensor.is_floating_point() else -1)

    make_event: Callable[..., torch.cuda.Event] = torch.cuda.Event
    start, end = make_event(enable_timing=True), make_event(enable_timing=True)
    seconds = []
    for _ in range(pace.replays):
        torch.cuda.synchronize()
        time.sleep(pace.rest)
        graph.replay()  # Untimed: it wakes the chip, and hides the next one's launch.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        seconds.append(start.elapsed_time(end) / 1e3)
    return seconds, result


def _time_host(calls: Calls, pace: Pace) -> tuple[list[float], Any]:
    seconds, result = [], None
    for _ in range(pace.replays):
        time.sleep(pace.rest)
        start = time.perf_counter()
        result = _run(calls)
        seconds.append(time.perf_counter() - start)
    return seconds, result
