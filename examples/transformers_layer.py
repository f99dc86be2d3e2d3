"""Gives the selection and attention of transformers' DeepSeek V3.2 and GLM-5 to mlac.

Run it to compare small random models, layer by layer, with and without mlac.
"""

import copy
import sys
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.models.deepseek_v32 import modeling_deepseek_v32 as deepseek

import mlac

rotate_halves: Any = deepseek.apply_rotary_pos_emb
rotate_pairs: Any = deepseek.apply_rotary_pos_emb_interleave

PAGE_SIZE = 16
REQUESTS, PROMPT, STEPS, TOPK = 2, 94, 4, 32
BOUND = 2**-6  # Four times the most that one rounding to bf16 changes a number.

MODELS: dict[str, dict[str, Any]] = {
    "deepseek_v32": {
        "rope_parameters": {
            "rope_type": "yarn",
            "factor": 40.0,
            "original_max_position_embeddings": 4096,
            "mscale": 1.0,
            "mscale_all_dim": 1.0,
        }
    },
    "glm_moe_dsa": {},
}


class SparseAttention(nn.Module):
    """Takes the place of a layer's `self_attn`, with its weights and paged caches of its own.

    It masks only causally, so it refuses padded requests.
    """

    def __init__(self, original: Any, table: Tensor):
        super().__init__()
        self.original, self.table = original, table
        self.is_glm = original.config.model_type == "glm_moe_dsa"
        pages, weight = (table.numel(), PAGE_SIZE, 1), original.o_proj.weight
        self.cache = weight.new_zeros(*pages, original.kv_lora_rank + original.qk_rope_head_dim)
        self.index_cache = weight.new_zeros(*pages, original.indexer.head_dim)

    def forward(
        self,
        hidden_states: Tensor,
        position_embeddings: tuple[Tensor, Tensor],
        position_ids: Tensor,
        attention_mask: Tensor | None = None,
        **unused: object,
    ) -> tuple[Tensor | None, ...]:
        # These models' mask is a running count of the tokens that are not padding.
        if attention_mask is not None and (attention_mask.diff() != 1).any():
            raise ValueError("'attention_mask' has padding; the requests must be of one length")
        x, rope = hidden_states, position_embeddings
        positions = position_ids.expand(len(x), -1)
        slots = self.table.gather(1, positions // PAGE_SIZE) * PAGE_SIZE + positions % PAGE_SIZE
        q_latent = self.original.q_a_layernorm(self.original.q_a_proj(x))
        chosen = self.select(x, q_latent, rope, slots.flatten(), positions.int() + 1)
        out = self.attend(x, q_latent, rope, slots.flatten(), chosen)
        return (out, None, chosen) if self.is_glm else (out, None)

    def select(
        self, x: Tensor, q_latent: Tensor, rope: tuple[Tensor, Tensor], slots: Tensor, seen: Tensor
    ) -> Tensor:
        """Each query's best positions among its first `seen`: [requests, queries, top-k]."""
        indexer, rotated = self.original.indexer, self.original.qk_rope_head_dim
        q = indexer.wq_b(q_latent).unflatten(2, (indexer.n_heads, -1))
        k = indexer.k_norm(indexer.wk(x)).unsqueeze(2)
        rotate = rotate_pairs if self.is_glm else rotate_halves
        q[..., :rotated], k[..., :rotated] = rotate(
            q[..., :rotated], k[..., :rotated], *rope, unsqueeze_dim=2
        )
        # The model also scales the scores, by a constant that cannot change their order.
        weights = indexer.weights_proj(x).float()

        mlac.store(k.flatten(0, 1), self.index_cache, slots)
        keys = mlac.View(self.index_cache, table=self.table)
        scores = mlac.token_scores(q, keys, weights, ends=seen, clean=False)
        return mlac.topk(scores, indexer.index_topk, lengths=seen)

    def attend(
        self,
        x: Tensor,
        q_latent: Tensor,
        rope: tuple[Tensor, Tensor],
        slots: Tensor,
        chosen: Tensor,
    ) -> Tensor:
        layer = self.original
        rank, plain, rotated = layer.kv_lora_rank, layer.qk_nope_head_dim, layer.qk_rope_head_dim
        q = layer.q_b_proj(q_latent).unflatten(2, (layer.num_heads, -1))
        q, q_rope = q.split([plain, rotated], -1)
        latent, k_rope = layer.kv_a_proj_with_mqa(x).unsqueeze(2).split([rank, rotated], -1)
        q_rope, k_rope = rotate_pairs(q_rope, k_rope, *rope, unsqueeze_dim=2)
        rows = torch.cat([layer.kv_a_layernorm(latent), k_rope], -1)

        # The up-projections move to the query and the output, so that all heads share a row.
        up = layer.kv_b_proj.weight.unflatten(0, (layer.num_heads, -1))
        q = torch.cat([torch.einsum("bthd,hdr->bthr", q, up[:, :plain]), q_rope], -1)
        mlac.store(rows.flatten(0, 1), self.cache, slots)
        out, _ = mlac.decode(
            q, self.cache, layer.scaling, table=self.table, indices=chosen, d_v=rank
        )
        result: Tensor = layer.o_proj(torch.einsum("bthr,hdr->bthd", out, up[:, plain:]).flatten(2))
        return result


def build_model(model_type: str) -> Any:
    """Heads and rows have their real widths. The weights are large enough for uneven attention."""
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=1000,
        hidden_size=256,
        intermediate_size=256,
        q_lora_rank=128,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=8,
        index_topk=TOPK,
        initializer_range=0.06,
        **copy.deepcopy(MODELS[model_type]),
    )
    torch.manual_seed(0)
    factory: Any = transformers.AutoModel
    return factory.from_config(config, dtype=torch.bfloat16).eval()


def with_mlac(model: Any) -> Any:
    """A copy, for REQUESTS of up to PROMPT + STEPS tokens, whose pages are shuffled."""
    pages = -(-(PROMPT + STEPS) // PAGE_SIZE)
    table = torch.randperm(REQUESTS * pages, dtype=torch.int32, device=model.device)
    model = copy.deepcopy(model)
    for layer in model.layers:
        layer.self_attn = SparseAttention(layer.self_attn, table.view(REQUESTS, pages))
    return model


@torch.no_grad()
def generate(model: Any) -> None:
    """A prefill and then decode steps, of random tokens."""
    cache = transformers.DynamicCache(config=model.config)
    for count in [PROMPT] + [1] * STEPS:
        model(torch.randint(1000, (REQUESTS, count), device=model.device), cache=cache)


def measure_error(found: Tensor, expected: Tensor) -> float:
    """The largest relative L2 error of a token."""
    difference = found.double() - expected.double()
    return float((difference.norm(dim=-1) / expected.double().norm(dim=-1)).max())


def compare(model: Any, other: Any) -> list[float]:
    """The error of each layer of `other` in each step, given the inputs that `model`'s had.

    Fed its own, a later layer would choose other keys wherever rounding reorders close scores.
    """
    errors = []

    def repeat(layer: Any, args: Any, kwargs: Any, expected: Any) -> None:
        found = other.layers[layer.self_attn.layer_idx](*args, **kwargs)
        if isinstance(found, tuple):
            found, expected = found[0], expected[0]
        errors.append(measure_error(found, expected))

    hooks = [layer.register_forward_hook(repeat, with_kwargs=True) for layer in model.layers]
    generate(model)
    for hook in hooks:
        hook.remove()
    return errors


def main() -> None:
    for model_type in MODELS:
        model = build_model(model_type).to("cuda" if torch.cuda.is_available() else "cpu")
        errors = compare(model, with_mlac(model))
        print(
            f"{model_type}: the largest error of {len(errors)} layer outputs is {max(errors):.1e}"
        )
        if not all(error <= BOUND for error in errors):
            sys.exit(f"That is above {BOUND:.1e}.")


if __name__ == "__main__":
    main()
