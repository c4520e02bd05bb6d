"""Both papers' networks have the published sizes, and the fast layers do what PyTorch's own do."""

import pytest
import torch

from specsense_train.papers import layers
from specsense_train.papers.narrowband import costs as narrowband
from specsense_train.papers.wideband import costs as wideband
from specsense_train.papers.wideband.networks import SelfAttention


@pytest.mark.parametrize(
    ("model", "table_iv", "true"),
    [
        ("transformer", (6362, 49312), (6554, 53536)),
        ("deepsense", (60346, 3379200), (60346, 3379200)),
        ("mini", (6572, 64000), (6572, 64000)),
    ],
)
def test_wideband_costs(model, table_iv, true):
    costs = wideband.costs(model)
    assert (costs["profiler_parameters"], costs["profiler_macs"]) == table_iv
    assert (costs["parameters"], costs["macs"]) == true


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        ("fc-4x64", (53_120, 14_558, 27_296)),
        ("cnn-32-64", (2_040_480, 148_608, 208_928)),
        ("cnn-16-32-64", (3_103_760, 694_720, 758_496)),
        ("lstm-64", (3_779_456, 17_282, 17_604)),
        ("lstm-128", (14_833_408, 67_330, 67_972)),
        ("bilstm-64", (7_558_912, 34_564, 35_204)),
        ("bilstm-128", (29_666_816, 134_660, 135_940)),
        ("cnn-4", (41_628, 11_988, 15_508)),
        ("lstm-6", (45_300, 230, 262)),
        ("bilstm-4", (46_192, 244, 284)),
    ],
)
def test_narrowband_costs(network, expected):
    costs = narrowband.costs(network)
    assert (costs["operations"], costs["peak_memory"], costs["total_memory"]) == expected


def test_attention_agrees_with_pytorch():
    torch.manual_seed(0)
    attention, tokens = SelfAttention(), torch.randn(5, 11, 16)
    heads = (part.unflatten(2, (4, 8)).transpose(1, 2) for part in attention.project(tokens).chunk(3, dim=2))
    mixed = torch.nn.functional.scaled_dot_product_attention(*heads)
    torch.testing.assert_close(attention(tokens), attention.merge(mixed.transpose(1, 2).flatten(2)))


def test_row_convolution_agrees_with_conv1d():
    torch.manual_seed(0)
    convolution, sequence = layers.row_convolution(2, 3, 5), torch.randn(4, 20, 2)
    expected = torch.conv1d(sequence.mT, convolution.weight[:, :, 0], convolution.bias, padding=2)
    torch.testing.assert_close(convolution(layers.AsImage()(sequence))[:, :, 0], expected)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_and_only_in_training(rate):
    torch.manual_seed(0)
    dropout, ones = layers.Dropout(rate), torch.ones(100_001, 4)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.006)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)
