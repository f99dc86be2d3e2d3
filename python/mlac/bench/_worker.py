"""Does the GPU's work in a child process, since a faulty kernel ruins the one that launched it."""

import multiprocessing
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

import torch

from mlac.errors import Error

T = TypeVar("T")


class Worker:
    """The child is forked, which saves importing PyTorch again. So the parent must not use CUDA."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def run(self, task: Callable[[], T], timeout: float) -> T:
        """If the task raises, the next one gets a new process."""
        if not self._pool:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _prepare)
        try:
            return self._pool.submit(_run_with_alarm, task, timeout).result()
        except BrokenProcessPool:
            self.close()
            raise Error(f"its process died, or took over {timeout:g} s") from None
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None


def _prepare() -> None:
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
    # Python's handlers would not run while it waits for a kernel that hangs.
    for number in (signal.SIGALRM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


def _run_with_alarm(task: Callable[[], T], timeout: float) -> T:
    """The alarm stays set afterwards, so that a child whose parent was killed frees the GPU."""
    signal.setitimer(signal.ITIMER_REAL, timeout)
    return task()
