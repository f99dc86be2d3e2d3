"""Names the stock kernels that the suites call, with no GPU."""

import os
import re
import tempfile

import torch

from mlac.bench._families import make_workload
from mlac.bench._inputs import Source
from mlac.bench._providers import MLAC, load_provider
from mlac.bench._suites import plan
from mlac.errors import NotFoundError


def list_kernel_options() -> list[str]:
    """For mla-compile. It changes the environment, so needs a process of its own."""
    options = set()
    with tempfile.TemporaryDirectory() as empty:
        # A call that finds no code says which kernel it wants.
        os.environ.update(MLAC_JIT="0", MLAC_BUNDLE="", MLAC_CACHE_DIR=empty)
        for _, shape in plan(["tiny"], re.compile("")):
            workload = make_workload(shape, Source(torch.device("cpu")))
            try:
                workload.bind(load_provider(MLAC))[0]()
            except NotFoundError as error:
                if not (match := re.search(r"mla-compile --kernel (\S+)", str(error))):
                    raise
                options.add(f"--kernel={match[1]}")
    return sorted(options)
