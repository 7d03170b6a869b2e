import dataclasses

import pytest
import torch
from running import search
from torch import nn
from workloads import workload

from augsearch import Policy
from augsearch.child import bf16
from augsearch.child.devices import has_bf16
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Trial
from augsearch.stages import planning

pytestmark = pytest.mark.skipif(not has_bf16("cpu"), reason="this processor has no bf16 kernels")


def strided(layers):
    def build():
        convolutions = (nn.Conv2d(8 if depth else 1, 8, 3, 2, 1) for depth in range(layers))
        return nn.Sequential(*convolutions, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 10))

    return workload(model=build, epochs=1)


def test_a_net_that_strides_over_a_single_pixel_is_kept_from_bf16():
    assert bf16.suits(strided(3))
    assert not bf16.suits(strided(6))


def test_a_convolution_that_is_wrong_in_bf16_is_found_out():
    class Wrong(nn.Conv2d):
        def forward(self, inputs):
            return super().forward(inputs) * (1.1 if torch.is_autocast_enabled("cpu") else 1)

    assert bf16.is_right(nn.Conv2d(4, 4, 3), (2, 4, 8, 8), channels_last=True)
    assert not bf16.is_right(Wrong(4, 4, 3), (2, 4, 8, 8), channels_last=True)


def test_bf16_is_used_only_at_the_size_that_was_checked():
    def reward(size, precision="auto"):
        work = workload(net="mlp", precision=precision, epochs=1)
        work = dataclasses.replace(work, model=dataclasses.replace(work.model, bf16_size=size))
        return ChildTrainer(work).train([Trial(0, 0, Policy())])[0].reward

    assert reward((28, 28)) == reward(None, "bf16-mixed") != reward(None) == reward((56, 56))


@pytest.mark.parametrize(("side", "expected"), [(64, True), (8, False)])
def test_a_run_plans_bf16_for_a_dear_timm_net_where_it_is_right(side, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "_DEAR", 0)
    monkeypatch.setattr(planning, "_WORTH_BF16", float("inf"))  # so that the machine's load does not matter
    net = ["child=timm", "child.name=test_resnet", "child.pretrained=false", f"data.image_size={side}", "proxy=none"]
    assert search(tmp_path, *net, "search.dry_run=true").summary["plan"]["bf16"] == expected
