"""Selection of pools and attention to them, against transformers' own layers on random weights."""

import importlib

import pytest
import torch
from torch.overrides import TorchFunctionMode

import mlac
from mlac import View

transformers = pytest.importorskip("transformers")

TOKENS, POOL, BUDGET = 75, 4, 24


class Operands(TorchFunctionMode):
    """Notes the operands of each torch.matmul, of which the indexer's come first."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.matmul:
            self.seen.append(args)
        return function(*args, **(kwargs or {}))


def run_layer(family, name, monkeypatch, fields, **arguments):
    """The layer, its matmuls' operands, and the arguments and f32 result of its attention."""
    module = importlib.import_module(f"transformers.models.{family}.modeling_{family}")
    config = transformers.AutoConfig.for_model(f"{family}_text", hidden_size=128, **fields)
    config._attn_implementation = "eager"
    torch.manual_seed(0)
    layer = getattr(module, name)(config, config.layer_types.index("indexed_attention"))
    layer, eager, calls = layer.bfloat16().eval(), module.eager_attention_forward, []

    def attend(own, q, k, v, mask, **options):
        out, _ = eager(own, q.float(), k.float(), v.float(), mask, **options)
        calls.append((q, k, v, options["indices"], out))
        return out.bfloat16(), None

    monkeypatch.setattr(module, "eager_attention_forward", attend)
    hidden = torch.randn(1, TOKENS, 128).bfloat16()
    with torch.no_grad(), Operands() as operands:
        layer(hidden, attention_mask=torch.arange(TOKENS + 1)[None], **arguments)
    return layer, hidden, operands.seen, calls[0]


def select(operands, weights, theirs):
    q, keys = operands[0][0][0].bfloat16(), operands[0][1][0, 0].T.bfloat16().contiguous()
    pools = mlac.select(
        q, View(keys), weights, BUDGET // POOL, tail=True, causal=True, key_stride=POOL, offset=0
    )
    for position, (own, other) in enumerate(zip(pools.tolist(), theirs[0].tolist(), strict=True)):
        tokens = {pool * POOL + i for pool in own if pool >= 0 for i in range(POOL)}
        assert {token for token in tokens if token <= position} == set(other) - {-1}
    return pools


def measure_error(found, expected):
    return ((found.float() - expected).norm(dim=(1, 2)) / expected.norm(dim=(1, 2))).max()


def test_qwen(monkeypatch):
    fields = {"indexer_n_heads": 16, "indexer_budget": BUDGET, "indexer_compress_ratio": POOL}
    angles = torch.randn(1, TOKENS, 32).repeat(1, 1, 2)
    rotation = angles.cos().bfloat16(), angles.sin().bfloat16()
    layer, _, operands, (q, k, v, theirs, expected) = run_layer(
        "qwen4_moe", "Qwen4MoeTextAttention", monkeypatch, fields, position_embeddings=rotation
    )
    q, k, v = (x[0].transpose(0, 1) for x in (q, k, v))
    view = View(k, select(operands, None, theirs), values=v, block=POOL)
    found, _ = mlac.attention(q, view, layer.scaling, causal=True, offset=0)
    assert measure_error(found, expected[0]) < 5e-3


@torch.no_grad()
def test_glm_flash(monkeypatch):
    fields = {"index_kpool": POOL, "index_topk": BUDGET, "q_lora_rank": 64}
    fields |= {"num_attention_heads": 8, "num_key_value_heads": 8}
    layer, hidden, operands, (q, _, _, theirs, expected) = run_layer(
        "glm5_next", "Glm5NextTextAttention", monkeypatch, fields
    )
    pools = select(operands, operands[1][0][0, :, 0], theirs)
    latent = layer.kv_a_layernorm(layer.kv_a_proj_with_mqa(hidden))[0]
    to_keys, to_values = layer.kv_b_proj.weight.float().view(8, -1, 512).chunk(2, 1)
    absorbed = torch.einsum("htd,hdc->thc", q[0].float(), to_keys).bfloat16().contiguous()
    view = View(latent, pools, block=POOL)
    out, _ = mlac.attention(absorbed, view, layer.scaling, causal=True, offset=0, f32=True)
    assert measure_error(torch.einsum("thc,hdc->thd", out, to_values), expected[0]) < 5e-3
