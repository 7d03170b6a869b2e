import copy
import dataclasses

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy
from workloads import TRIALS, digits, workload

from augsearch import Policy
from augsearch.child import batches, scores
from augsearch.child.fast.lanes.net import LaneNet
from augsearch.child.fast.packs import TorchNet
from augsearch.child.nets import NETS
from augsearch.child.train import Gym
from augsearch.child.work import Trial


@pytest.mark.parametrize("name", NETS)
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 4, 4), (5, 17, 70), (3, 130, 96)])
def test_nets_fit_themselves_to_the_data(name, shape):
    assert NETS[name](shape, 7)(torch.rand(2, *shape)).shape == (2, 7)


@pytest.mark.parametrize("name", ["convnet", "lenet"])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32), (2, 9, 23), (3, 4, 4)])
def test_the_lane_kernels_compute_what_torch_does(name, shape):
    torch.manual_seed(0)
    net, normal = NETS[name](shape, 5), ([0.4] * shape[0], [0.3] * shape[0])
    reference, lanes = TorchNet(copy.deepcopy(net), *normal).double(), LaneNet(net, *normal, shape, 64)
    images, labels = torch.randint(256, (150, *shape), dtype=torch.uint8), torch.randint(5, (64,))
    images[::2, :, :3] = 0  # flat areas give ties in pooling
    for model in (reference, lanes):
        cross_entropy(model(images[:64]), labels).backward()
    for theirs, ours in zip(reference.parameters(), lanes.parameters(), strict=True):
        # Not tighter, since one value at the very kink of a ReLU may fall either way.
        assert (ours.grad - theirs.grad).norm() <= 0.005 * theirs.grad.norm()
    for theirs, ours in zip(reference.buffers(), lanes.buffers(), strict=True):
        assert torch.allclose(ours.double(), theirs.double(), atol=1e-5)
    assert torch.allclose(lanes.eval()(images).double(), reference.eval()(images), atol=1e-4)


def test_the_default_child_is_as_accurate_as_the_prototype_and_gains_from_augmentation():
    gym = Gym(workload(train_size=512, epochs=30))
    plain, augmented = (gym.train([trial])[0].val_accuracy for trial in TRIALS[:2])
    assert plain > 0.88
    assert augmented > plain + 0.02


def outcome(result):
    return result.reward, result.val_accuracy, result.predictions.tolist(), result.curves


@pytest.mark.parametrize(
    "recipe", [{}, {"compiled": False, "optimizer": "sgd"}, {"patience": 1, "epochs": 9, "lr": 0.1}]
)
def test_a_child_is_the_same_alone_packed_or_after_others(recipe):
    work = workload(test=True, log_curves=True, **recipe)
    alone = [outcome(Gym(work).train([trial])[0]) for trial in TRIALS]
    gym = Gym(work)
    assert [outcome(result) for result in gym.train(TRIALS)] == alone
    assert [outcome(result) for result in gym.train(TRIALS[::-1])] == alone[::-1]
    assert len({result[0] for result in alone}) == 3


@pytest.mark.parametrize("values", [30_000, 300_000])
def test_batches_are_shuffled_and_drawn_afresh_whatever_the_block_size(values, monkeypatch):
    images, labels = torch.from_numpy(digits().train.images), torch.arange(128)

    def epochs():
        loader = batches.Batches(images, labels, TRIALS[1:2], 32, 4)
        return [[torch.cat(parts).flatten(0, 2) for parts in zip(*loader, strict=True)] for _ in range(4)]

    whole = epochs()
    monkeypatch.setattr(batches, "_block_values", lambda _: values)
    assert all(torch.equal(a[0], b[0]) for a, b in zip(whole, epochs(), strict=True))
    (first, order), (second, other_order) = whole[:2]
    assert sorted(order.tolist()) == list(range(128)) != order.tolist() != other_order.tolist()
    assert (first[order.argsort()] != second[other_order.argsort()]).flatten(1).any(1).float().mean() > 0.9


def test_divergence_fails_the_trial_and_not_the_next():
    gym = Gym(workload(net="lenet", optimizer="sgd", lr=1e9))
    failed = gym.train(TRIALS[:1])[0]
    assert failed.reward is None
    assert "diverged" in failed.error
    gym.work.child.lr = 0.01
    assert gym.train(TRIALS[:1])[0].reward == Gym(gym.work).train(TRIALS[:1])[0].reward


def test_early_stopping_keeps_the_best_epoch_and_its_weights():
    work = workload(test=True, log_curves=True, patience=2, epochs=60, schedule="constant")
    result = Gym(dataclasses.replace(work, reward="accuracy")).train(TRIALS[:1])[0]
    curve = [epoch["val_accuracy"] for epoch in result.curves]
    assert len(curve) < 60
    assert result.val_accuracy == max(curve) == curve[-3]
    net = work.make_net()
    net.load_state_dict({name: torch.tensor(value) for name, value in result.weights.items()})
    logits = TorchNet(net, [0.13], [0.3]).eval()(torch.from_numpy(work.test.images))
    assert (logits.argmax(1).numpy() == result.predictions).mean() > 0.99


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "64-true"])
def test_other_precisions_learn(precision):
    assert Gym(workload(precision=precision, epochs=8)).train(TRIALS[:1])[0].val_accuracy > 0.6


def test_slurm_does_not_change_a_child(monkeypatch, tmp_path):
    expected = Gym(workload()).train([Trial(0, 0, Policy())])[0].reward
    for name, value in {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "search", "SLURM_JOB_ID": "7"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hpc_ckpt_1.ckpt").write_text("someone else's")
    assert Gym(workload()).train([Trial(0, 0, Policy())])[0].reward == expected


def test_rewards_ignore_confidence_and_never_pay_for_ignoring_rare_classes():
    generator, labels = np.random.default_rng(0), np.repeat([0, 1], [950, 50])
    fair = 2 * np.eye(2)[labels] + generator.standard_normal((1000, 2))
    lazy = fair + np.array([3, 0])
    assert scores.is_uneven(labels)
    assert scores.reward("accuracy", lazy, labels, False) > scores.reward("accuracy", fair, labels, False)
    for name in ("accuracy", "calibrated"):
        assert scores.reward(name, fair, labels, True) > scores.reward(name, lazy, labels, True) + 0.1
    assert scores.calibrated(10 * fair, labels, True) == pytest.approx(scores.calibrated(fair, labels, True), abs=1e-3)
