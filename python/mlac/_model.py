"""Compiles a model's kernels ahead of time. docs/models.md says which models, and which kernels."""

import os
from collections.abc import Iterable

from mlac import _cache, _hub
from mlac._environment import Settings
from mlac._program import StrPath
from mlac.errors import NotFoundError


def compile_model(
    model: StrPath,
    output: StrPath,
    targets: str | Iterable[str],
    *,
    tp: int = 1,
    cache_formats: str | Iterable[str] = (),
) -> None:
    """Writes a bundle for MLAC_BUNDLE, as `mla-compile --model` does.

    MLAC_PRESETS and MLAC_BATCH_INVARIANT apply.

    Args:
        model: A config.json, its folder, or a Hugging Face id, which needs huggingface_hub.
        tp: The GPUs that share the model's heads.
        cache_formats: By default, what the checkpoint declares, or else the model's usual ones.
    """
    try:
        config = _hub.find_config(model) if isinstance(model, str) else os.fspath(model)
    except FileNotFoundError as error:
        raise NotFoundError(str(error)) from None
    settings = Settings.read()
    command = [str(_cache.find_compiler()), f"--model={config}", f"--tp={tp}", f"-o={output}"]
    for flag, values in (("target", targets), ("cache-format", cache_formats)):
        command += (f"--{flag}={own}" for own in ([values] if isinstance(values, str) else values))
    command += (f"--presets={path}" for path in settings.presets)
    _cache.run(command + ["--batch-invariant"] * settings.batch_invariant)
