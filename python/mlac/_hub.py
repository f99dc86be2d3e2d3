"""Finds a model's config. The wheel's commands run this file alone, without PyTorch."""

import os
import re


def find_config(model: str) -> str:
    """A path as it is. For a Hugging Face id, the folder to which its configs are downloaded."""
    if os.path.lexists(model) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(?<!\.json)", model):
        return model
    try:
        import huggingface_hub
    except ImportError:
        reason = "there is no such file or folder, and a Hugging Face id needs huggingface_hub"
        raise FileNotFoundError(f"'{model}': {reason}") from None
    try:
        patterns = ["config.json", "hf_quant_config.json"]
        return str(huggingface_hub.snapshot_download(model, allow_patterns=patterns))
    except (OSError, ValueError) as error:
        reason = "there is no such file or folder, and Hugging Face does not serve it"
        raise FileNotFoundError(f"'{model}': {reason}: {error}") from None
