"""Refuses tensors that are more than their memory, which is all that a kernel sees."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

from mlac.errors import ArgumentError


def needs_gradient(tensor: Tensor) -> bool:
    """Backward, or forward as a dual tensor."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return forward_ad.unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]


def refuse_gradient(name: str) -> ArgumentError:
    return ArgumentError(
        f"'{name}' requires a gradient, and mlac computes none. Detach it or, if no backward "
        "pass is wanted, call under torch.no_grad() or torch.inference_mode()."
    )


def check_materialized(name: str, tensor: Tensor) -> None:
    if tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor():
        raise ArgumentError(
            f"'{name}' is a negated, conjugated or zero tensor whose memory does not hold its "
            "values; pass a clone"
        )
