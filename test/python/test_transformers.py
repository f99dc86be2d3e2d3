"""examples/transformers_layer.py, against transformers' own layers."""

import copy
import importlib.util
from pathlib import Path

import pytest
import torch

import mlac
from places import needs_gpu

pytest.importorskip("transformers.models.deepseek_v32")
pytest.importorskip("transformers.models.glm_moe_dsa")

PATH = Path(__file__).parents[2] / "examples/transformers_layer.py"
spec = importlib.util.spec_from_file_location(PATH.stem, PATH)
example = importlib.util.module_from_spec(spec)
spec.loader.exec_module(example)

LAYERS = 2
CALLS = LAYERS * (1 + example.STEPS)


@pytest.fixture(params=example.MODELS)
def model(request):
    return example.build_model(request.param)


def record(modules):
    """A list that gains the keywords and the result of each of their calls."""
    calls = []
    for module in modules:
        module.register_forward_hook(lambda _, a, k, out: calls.append((k, out)), with_kwargs=True)
    return calls


def test_example_passes(capsys):
    example.main()
    assert capsys.readouterr().out.count(f"of {CALLS} layer outputs") == len(example.MODELS)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_same_keys_and_same_outputs(model, device, monkeypatch):
    """Attention's own output is compared too, since the residual dilutes its error."""
    other, topk, chosen = example.with_mlac(model.to(device)), mlac.topk, []
    monkeypatch.setattr(mlac, "topk", lambda *a, **k: chosen.append(topk(*a, **k)) or chosen[-1])
    selections = record(layer.self_attn.indexer for layer in model.layers)
    expected, found = (record(layer.self_attn for layer in m.layers) for m in (model, other))

    errors = example.compare(model, other)
    errors += [
        example.measure_error(a[1][0], b[1][0]) for a, b in zip(found, expected, strict=True)
    ]
    assert len(errors) == 2 * CALLS
    assert all(error <= example.BOUND for error in errors), errors
    for ours, (_, theirs) in zip(chosen, selections, strict=True):
        assert ours.shape[-1] == example.TOPK < example.PROMPT
        assert torch.equal(ours.sort().values, theirs.sort().values)


def test_prefill_is_as_close_to_float64_as_transformers_is(model):
    """So the difference between the two is bf16's."""
    other, exact = example.with_mlac(model), copy.deepcopy(model.layers[0].self_attn).double()
    theirs, ours = (record([m.layers[0].self_attn]) for m in (model, other))
    selections = record([model.layers[0].self_attn.indexer])
    example.compare(model, other)

    inputs = theirs[0][0]
    exact.indexer.forward = lambda **_: selections[0][1]
    with torch.no_grad():
        expected = exact(
            inputs["hidden_states"].double(),
            tuple(part.double() for part in inputs["position_embeddings"]),
            inputs["attention_mask"],
        )[0]
    our_error, their_error = ((calls[0][1][0] - expected).norm() for calls in (ours, theirs))
    assert our_error <= 1.1 * their_error


def test_gradients_and_padding_are_refused(model):
    other, tokens = example.with_mlac(model), torch.zeros(example.REQUESTS, 5, dtype=torch.int64)
    with pytest.raises(mlac.Error, match="requires a gradient"):
        other(tokens)
    for padded in (0, -1):
        mask = torch.ones_like(tokens)
        mask[1, padded] = 0
        with torch.no_grad(), pytest.raises(ValueError, match="has padding"):
            other(tokens, attention_mask=mask)


def test_one_wrong_key_exceeds_the_bound_in_every_step(model, monkeypatch):
    topk = mlac.topk

    def choose_wrongly(scores, k, lengths):
        chosen, worst = topk(scores, k, lengths=lengths), topk(-scores, 1, lengths=lengths)
        chosen[..., :1] = torch.where(lengths[..., None] > k, worst, chosen[..., :1])
        return chosen

    monkeypatch.setattr(mlac, "topk", choose_wrongly)
    errors = example.compare(model, example.with_mlac(model))
    assert len(errors) == CALLS
    assert min(errors) > example.BOUND
