import dataclasses
from functools import partial

import pytest
import timm
from workloads import TRIALS, workload

from augsearch.child import stand_ins
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Model, Monitor, StandIn


def test_a_linear_head_learns_from_frozen_features_and_feels_the_policy():
    work = workload(train_size=256, pretrained=True)
    net = partial(timm.create_model, "test_resnet", num_classes=10, in_chans=1, global_pool="catavgmax")
    work = dataclasses.replace(work, model=Model(net, "a timm net"))
    (form,) = stand_ins.forms("features", work)
    plain, _, mirrored = ChildTrainer(stand_ins.workload(form, work)).train(TRIALS)
    assert plain.val_accuracy > 0.3
    assert plain.reward != mirrored.reward


@pytest.mark.parametrize("net", ["wrn40_2", "resnet18"])
def test_the_large_built_in_nets_train_at_half_their_side(net):
    work = stand_ins.workload(StandIn("shrunk", 14, 14, 1), workload(net=net, train_size=32))
    work = dataclasses.replace(work, val=work.train)
    assert work.train.images.shape == (32, 1, 14, 14)
    assert ChildTrainer(work).train(TRIALS[:1])[0].error is None


def test_only_the_child_itself_can_stand_in_for_a_logged_metric():
    work = dataclasses.replace(workload(pretrained=True), monitor=Monitor("val_loss", "min"))
    assert [kind for kind in ("features", "small", "shrunk") if stand_ins.forms(kind, work)] == ["shrunk"]
