"""Describes the hardware and software of a run."""

import os
import platform
from collections.abc import Collection

import torch

from mlac import _runtime
from mlac._environment import Settings
from mlac.bench._providers import MLAC, PEERS, describe_failure, load_provider
from mlac.bench._results import Machine
from mlac.errors import Error

# The variables that change which code runs.
_RECORDED = ("MLAC_TARGET", "MLAC_SCHEDULE", "MLAC_PRESETS", "MLAC_BUNDLE", "MLAC_BATCH_INVARIANT")


def describe_machine(device: torch.device, peers: Collection[str]) -> Machine:
    name, hardware = f"a CPU ({platform.machine()})", {}
    versions, missing = {MLAC: load_provider(MLAC).version}, {}
    if device.type == "cuda":
        if not torch.cuda.is_available():
            raise Error("PyTorch finds no GPU; `--suite tiny --device cpu` runs without one")
        gpu = torch.cuda.get_device_properties(device)
        name = gpu.name
        hardware = {
            "chip": gpu.gcnArchName if torch.version.hip else f"sm_{gpu.major}{gpu.minor}",
            "multiprocessors": str(gpu.multi_processor_count),
            "memory": f"{gpu.total_memory / 2**30:.0f} GiB",
            "L2": f"{gpu.L2_cache_size / 2**20:g} MiB",
        }
        toolkit = "ROCm" if torch.version.hip else "CUDA"
        versions[toolkit] = str(torch.version.hip or torch.version.cuda)
    hardware["target"] = _runtime.choose_code(device, Settings.read().target).target
    for peer in (each for each in PEERS if each in peers):
        try:
            versions[peer] = load_provider(peer).version
        except Exception as error:  # A broken extension may raise anything.
            missing[peer] = describe_failure(error)
    versions |= {"PyTorch": str(torch.__version__), "Python": platform.python_version()}
    environment = {key: os.environ[key] for key in _RECORDED if os.environ.get(key)}
    return Machine(name, hardware, versions, missing, environment)
