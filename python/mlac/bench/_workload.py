"""A case's inputs, the calls on them, and the check of a result."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from mlac.bench._providers import Provider

Call = partial[Any]

_SAMPLES = 32


class Workload(ABC):
    """Holds several sets of inputs. The last set's result is the one that is checked."""

    tolerance: float

    rows: int
    """Of a result: one for each query."""

    @abstractmethod
    def bind(self, provider: Provider) -> list[Call]:
        """A call for each set. What is done here is not timed."""

    @abstractmethod
    def expect(self, row: int) -> Sequence[Tensor]:
        """A row of each output, in float64."""

    @abstractmethod
    def extract(self, result: Any, row: int) -> Sequence[Tensor]:
        """The same from a call's result."""

    def is_whole(self, result: Any) -> bool:
        """A quick look at every row, where the samples would miss one that was never written."""
        return True

    def remark(self, provider: Provider) -> str:
        """How the provider's work differs from the case's, if it does."""
        return ""

    def list_selections(self) -> Sequence[Tensor]:
        """For each cache, the [..., queries, slots] of a prompt."""
        return []

    @cached_property
    def _samples(self) -> dict[int, Sequence[Tensor]]:
        drawn = random.Random(0).sample(range(self.rows), min(self.rows, _SAMPLES))
        return {row: self.expect(row) for row in {0, self.rows - 1, *drawn}}

    def measure_error(self, result: Any) -> float:
        """The worst sampled row's relative L2 error, or infinity."""
        errors = []
        for row, expected in self._samples.items():
            for found, wanted in zip(self.extract(result, row), expected, strict=True):
                if found.shape != wanted.shape:
                    return math.inf
                # A masked score is -inf in both, and counts for nothing.
                gap = torch.where(found == wanted, 0.0, found.double() - wanted)
                errors.append(gap.norm() / wanted.nan_to_num(neginf=0.0).norm())
        worst = float(torch.stack(errors).max())
        return worst if math.isfinite(worst) and self.is_whole(result) else math.inf
