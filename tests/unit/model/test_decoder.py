"""The decoder's own promises: padding, the cache, probes, counting, devices and bad input."""

import math

import pytest
import torch
from transformers import GPT2Config

from t2l.errors import Refusal
from t2l.measure.flops import count_flops
from t2l.measure.probes import attention_maps, hidden_states, swapped
from t2l.model import attention
from t2l.model.decoder import Decoder
from t2l.model.generation import generate

GPT2 = {"model_type": "gpt2", "vocab_size": 31, "n_embd": 21, "n_layer": 4, "n_head": 3}
GPT2 |= {"n_positions": 16}
LLAMA = {
    "model_type": "llama",
    "vocab_size": 31,
    "hidden_size": 22,
    "intermediate_size": 13,
    "num_hidden_layers": 4,
    "num_attention_heads": 6,
    "num_key_value_heads": 3,
    "head_dim": 8,
    "max_position_embeddings": 16,
}
IDS = torch.tensor([[3, 1, 4, 1, 5], [9, 2, 6, 30, 0]])
both_families = pytest.mark.parametrize("config", [GPT2, LLAMA], ids=["gpt2", "llama"])


@pytest.fixture(params=[GPT2, LLAMA], ids=["gpt2", "llama"])
def model(request):
    torch.manual_seed(0)
    model = Decoder(request.param).double().requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_(std=0.5)  # large enough for any fault to show
    return model


def test_each_head_gets_a_slice_of_every_token():
    heads = attention.split_heads(torch.arange(12).view(1, 3, 4), 2)
    assert heads[0, 0].tolist() == [[0, 1], [4, 5], [8, 9]]


def test_heads_split_and_merge_whatever_the_strides():
    x = torch.randn(2, 21, 5).transpose(1, 2)
    heads = attention.split_heads(x, 3)
    assert torch.equal(heads, attention.split_heads(x.contiguous(), 3))
    assert torch.equal(attention.merge_heads(heads), x)
    assert torch.equal(attention.merge_heads(heads.contiguous()), x)


@pytest.mark.parametrize("attend", [attention.plain_attention, attention.fused_attention])
@pytest.mark.parametrize("newest", [1, 2, 5])
def test_attention_for_the_newest_queries_equals_pytorchs(attend, newest):
    q, k, v = torch.randn(3, 2, 3, 5, 7, dtype=torch.float64)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    torch.testing.assert_close(attend(q[:, :, -newest:], k, v), expected[:, :, -newest:])


@pytest.mark.parametrize("attend", [attention.plain_attention, attention.fused_attention])
@pytest.mark.parametrize("row", [[0, 0, 1, 1, 1], [1, 1, 1, 0, 0], [0, 1, 0, 1, 1]])
def test_a_padded_batch_equals_its_sequences_alone(model, row, attend):
    mask = torch.tensor([row, [1] * 5])
    with swapped(model, attend=attend):
        logits = model(IDS, mask)
    assert logits.isfinite().all()
    for b, real in enumerate(mask.bool()):
        torch.testing.assert_close(logits[b, real], model(IDS[b, real][None])[0], atol=1e-5, rtol=0)


def test_padding_goes_wrong_without_the_mask_or_the_positions(model):
    mask = torch.tensor([[0, 1, 0, 1, 1]] * 2)
    right = model(IDS, mask)[:, -1]
    assert (model(IDS)[:, -1] - right).abs().max() > 1e-3
    assert (model(IDS, mask, torch.arange(5))[:, -1] - right).abs().max() > 1e-3


def test_the_cache_changes_nothing_however_the_text_is_fed(model):
    cache = model.new_cache()
    pieces = [model(part, cache=cache) for part in IDS.split([2, 2, 1], dim=1)]
    torch.testing.assert_close(torch.cat(pieces, dim=1), model(IDS))
    assert cache[-1].k.shape == (2, model.sizes.Nkv, 5, model.sizes.Dh)


def test_generation_is_the_same_with_a_cache_and_in_a_padded_batch(model):
    mask = torch.tensor([[0, 0, 1, 1, 1], [1] * 5])
    batch = generate(model, IDS, 7, mask=mask)
    assert torch.equal(batch, generate(model, IDS, 7, mask=mask, use_cache=False))
    assert torch.equal(batch[:1, 2:], generate(model, IDS[:1, 2:], 7))
    assert batch[1, 5] == model(IDS)[1, -1].argmax()


def test_sampling_follows_the_softmax_at_the_temperature(model):
    generator = torch.Generator().manual_seed(0)
    drawn = generate(model, IDS[:1, :1].expand(4000, 1), 1, 0.6, generator=generator)[:, 1]
    expected = (model(IDS[:1, :1])[0, 0] / 0.6).softmax(-1)
    assert (drawn.bincount(minlength=31) / 4000 - expected).abs().max() < 0.03
    assert torch.equal(generate(model, IDS, 3, 1e-40), generate(model, IDS, 3))


def test_probes_return_what_the_model_computes(model):
    states = hidden_states(model, IDS)
    assert states.shape == (5, 2, 5, model.sizes.H)
    torch.testing.assert_close(states[0], model.embed(IDS))
    torch.testing.assert_close(model.lm_head(model.final_norm(states[-1])), model(IDS))
    torch.testing.assert_close(model(IDS, last_only=True), model(IDS)[:, -1:])
    maps = attention_maps(model, IDS)
    assert maps.shape == (4, 2, model.sizes.Nh, 5, 5)
    torch.testing.assert_close(maps.tril().sum(-1), torch.ones_like(maps[..., 0]))


def test_a_swapped_part_is_used_and_then_put_back(model):
    def without_transpose(x, n_heads):
        return x.reshape(x.shape[0], n_heads, x.shape[1], -1)

    before = model(IDS)
    with pytest.raises(KeyError), swapped(model, split_heads=without_transpose):
        broken = model(IDS)
        raise KeyError
    assert (broken - before).abs().max() > 1e-2
    assert torch.equal(model(IDS), before)


@both_families
def test_an_untrained_model_knows_nothing(config):
    torch.manual_seed(0)
    loss = torch.nn.functional.cross_entropy(Decoder(config)(IDS)[0, :-1], IDS[0, 1:])
    assert loss.item() == pytest.approx(math.log(31), abs=0.15)


def test_fused_attention_is_counted_once():
    q = torch.zeros(1, 12, 64, 64)
    assert count_flops(attention.fused_attention, q, q, q) == 12_582_912


@both_families
def test_training_counts_three_times_the_forward_pass_on_either_path(config):
    model = Decoder(config)
    with swapped(model, attend=attention.plain_attention):
        plain = count_flops(model, IDS)
    assert count_flops(model, IDS) == plain
    assert count_flops(lambda: model(IDS).sum().backward()) == 3 * plain


def test_weights_when_heads_are_not_h_over_nh():
    sizes = {"hidden_size": 2560, "num_attention_heads": 32, "num_key_value_heads": 8}
    with torch.device("meta"):
        layer = Decoder(LLAMA | sizes | {"head_dim": 128}).blocks[0].attention
    shapes = [list(linear.weight.shape) for linear in (layer.q, layer.k, layer.v, layer.out)]
    assert shapes == [[4096, 2560], [1024, 2560], [1024, 2560], [2560, 4096]]


@pytest.mark.parametrize(("tied", "count"), [(True, 124_439_808), (False, 163_037_184)])
def test_a_tied_weight_counts_once(tied, count):
    sizes = {"vocab_size": 50257, "n_embd": 768, "n_layer": 12, "n_head": 12, "n_positions": 1024}
    with torch.device("meta"):
        model = Decoder(GPT2 | sizes | {"tie_word_embeddings": tied})
    assert sum(p.numel() for p in model.parameters()) == count


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m(torch.tensor([[1, 31]])), "ID 31 .* embedding table.* 0 to 30"),
        (lambda m: m(torch.tensor([[-1, 3]])), "ID -1 "),
        (lambda m: m(torch.zeros(1, 17, dtype=torch.long)), "17 tokens .*position.* holds 16"),
        (lambda m: m(torch.tensor([[]])), "0 tokens.* at least 1"),
        (lambda m: m(IDS[0]), r"\[B,S\], not \[5\]"),
        (lambda m: m([[1, 2]]), "not a list"),
        (lambda m: m(IDS.float()), "not torch.float32"),
        (lambda m: m(IDS, torch.ones(2, 4)), r"mask must be \[2, 5\]"),
        (lambda m: m(IDS, torch.full((2, 5), -math.inf)), "mask holds -inf"),
        (lambda m: m(IDS, positions=torch.arange(4)), "Positions must be"),
        (lambda m: m(IDS, positions=torch.arange(5) - 1), "Position -1 "),
        (lambda m: generate(m, IDS, 13), "5 tokens and 13 more .* 16"),
        (lambda m: generate(m, IDS, 1, temperature=-1), "temperature=-1"),
        (lambda m: generate(m, IDS, 1, mask=IDS != 0), "pad on the left"),
    ],
)
def test_bad_input_is_named(model, call, words):
    with pytest.raises(Refusal, match=words):
        call(model)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"model_type": "bert"}, "model_type='bert'"),
        (LLAMA | {"model_type": "qwen3"}, "model_type='qwen3'"),
        (LLAMA | {"model_type": "mistral"}, "sliding_window=4096"),
        (LLAMA | {"model_type": "qwen2", "use_sliding_window": True}, "use_sliding_window"),
        (LLAMA | {"rope_scaling": {"type": "yarn", "factor": 4.0}}, "rope_type='yarn'"),
        (LLAMA | {"rope_scaling": {"rope_type": "llama3", "factor": 4.0}}, "no low_freq_factor"),
        (LLAMA | {"rope_parameters": {"partial_rotary_factor": 0.5}}, "partial_rotary_factor"),
        (LLAMA | {"quantization_config": {"bits": 4}}, "quantization_config"),
        (LLAMA | {"hidden_act": "relu2"}, "hidden_act='relu2'"),
        (LLAMA | {"num_key_value_heads": 4}, "Nkv=4"),
        (LLAMA | {"head_dim": 7}, "Dh=7"),
        (GPT2 | {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        (GPT2 | {"scale_attn_weights": False}, "scale_attn_weights"),
        (GPT2 | {"n_embd": 1024, "n_head": 12}, "Try 8 or 16 heads"),
        (GPT2 | {"n_layer": -2}, "n_layer is -2. It must be a whole number"),
        (GPT2 | {"n_layer": 2.5}, "n_layer is 2.5. It must be a whole number"),
        (GPT2 | {"vocab_size": None}, "vocab_size is missing"),
    ],
)
def test_what_cannot_run_exactly_is_refused_by_name(config, words):
    with pytest.raises(Refusal, match=words):
        Decoder(config)


def test_a_size_is_read_under_either_of_its_names_as_transformers_does():
    usual = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "vocab_size": 11}
    theirs = GPT2Config(**usual)
    sizes = Decoder({"model_type": "gpt2", **usual}).sizes
    assert (sizes.H, sizes.L, sizes.Nh) == (theirs.n_embd, theirs.n_layer, theirs.n_head)
