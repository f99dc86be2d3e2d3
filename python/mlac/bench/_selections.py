"""The keys that a prompt's queries choose, and how much neighbours' choices overlap."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mlac.bench._shapes import Selection

# A key's score is a part that lasts for so many queries, plus noise of this size.
_PERSISTENCE = {"close": (144, 0.06), "loose": (22, 0.31), "unrelated": (1, 0.0)}
_ALTERNATING_STRETCH = 8
_SCORES_AT_ONCE = 2**26


def _draw_scores(queries: int, keys: int, selection: Selection, device: torch.device) -> Tensor:
    """The lasting part is a moving sum of independent terms, so neighbours share most of them."""
    if selection == "alternating":
        is_close = torch.arange(queries, device=device) // _ALTERNATING_STRETCH % 2 == 0
        close, unrelated = (_draw_scores(queries, keys, s, device) for s in ("close", "unrelated"))
        return torch.where(is_close[:, None], close, unrelated)
    lifetime, noise = _PERSISTENCE[selection]
    sums = torch.randn(queries + lifetime, keys, device=device).cumsum_(0)
    scores = sums[lifetime:] - sums[:-lifetime]
    return scores.add_(torch.randn_like(scores), alpha=noise * lifetime**0.5)


def select(own: Tensor, slots: int, selection: Selection, shuffled: bool = False) -> Tensor:
    """[queries, slots]: each query's `own` key, the best of the earlier ones, and then -1.

    The keys are in ascending order, as top-k gives them, unless `shuffled`.
    """
    keys, own = max(int(own.max()) + 1, slots), own.long()[:, None]
    best = torch.empty(len(own), 0, device=own.device)
    chosen = best.long()
    # A range of keys at a time, to bound the memory.
    step = max(_SCORES_AT_ONCE // len(own), slots)
    for part in torch.split(torch.arange(keys, device=own.device), step):
        scores = _draw_scores(len(own), len(part), selection, own.device)
        scores.masked_fill_(part > own, -torch.inf).masked_fill_(part == own, torch.inf)
        best, places = torch.cat([best, scores], 1).topk(slots, sorted=False)
        chosen = torch.cat([chosen, part.expand(len(own), -1)], 1).gather(1, places)
    ranks = torch.rand_like(best) if shuffled else chosen.float()
    order = ranks.masked_fill(chosen > own, torch.inf).argsort()
    return chosen.masked_fill(chosen > own, -1).gather(1, order).int()


def measure_union(parts: Sequence[Tensor], group: int) -> float:
    """The size of `group` neighbours' union, as a multiple of one query's selection.

    Each part is [..., queries, slots], with indices of a cache of its own.
    """
    united = selected = 0
    for indices in parts:
        whole = indices[..., : indices.shape[-2] // group * group, :]
        ordered = whole.reshape(-1, group * indices.shape[-1]).sort().values
        before = torch.full_like(ordered[:, :1], -1)
        united += int(ordered.diff(prepend=before).count_nonzero())
        selected += int((ordered >= 0).sum())
    return united * group / selected
