import copy
import dataclasses

import numpy as np
import pytest
import torch
from safetensors import numpy as safetensors
from torch.nn.functional import cross_entropy
from workloads import DIGITS, TRIALS, child_settings, digits, workload

from augsearch import Policy
from augsearch.child import batches
from augsearch.child.fast.lanes.net import LaneNet
from augsearch.child.fast.packs import TorchNet
from augsearch.child.nets import NETS
from augsearch.child.train import ChildTrainer
from augsearch.child.work import DIVERGED, Trial


@pytest.mark.parametrize("name", NETS)
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 4, 4), (5, 17, 70), (3, 130, 96)])
def test_nets_fit_themselves_to_the_data(name, shape):
    assert NETS[name](shape, 7)(torch.rand(2, *shape)).shape == (2, 7, *shape[1:] * (name == "unet"))


@pytest.mark.parametrize("name", ["convnet", "lenet"])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32), (2, 9, 23), (3, 4, 4)])
def test_the_lane_kernels_compute_what_torch_does(name, shape):
    torch.manual_seed(0)
    net, normal = NETS[name](shape, 5), child_settings(mean=[0.4] * shape[0], std=[0.3] * shape[0])
    reference, lanes = TorchNet(copy.deepcopy(net), normal).double(), LaneNet(net, normal, shape, 64)
    images, labels = torch.randint(256, (150, *shape), dtype=torch.uint8), torch.randint(5, (64,))
    images[::2, :, :3] = 0  # flat areas give ties in pooling
    for model in (reference, lanes):
        cross_entropy(model(images[:64]), labels).backward()
    for theirs, ours in zip(reference.net.parameters(), lanes.net.parameters(), strict=True):
        # Not tighter, since one value at the very kink of a ReLU may fall either way.
        assert (ours.grad - theirs.grad).norm() <= 0.005 * theirs.grad.norm()
    for theirs, ours in zip(reference.buffers(), lanes.buffers(), strict=True):
        assert torch.allclose(ours.double(), theirs.double(), atol=1e-5)
    assert torch.allclose(lanes.eval()(images).double(), reference.eval()(images), atol=1e-4)


def test_the_default_child_is_as_accurate_as_the_prototype_and_gains_from_augmentation():
    trainer = ChildTrainer(workload(train_size=512, epochs=30))
    plain, augmented = (trainer.train([trial])[0].val_accuracy for trial in TRIALS[:2])
    assert plain > 0.88
    assert augmented > plain + 0.02


def outcome(result):
    return result.reward, result.val_accuracy, result.predictions.tolist(), result.curves


@pytest.mark.parametrize(
    "recipe", [{}, {"compiled": False, "optimizer": "sgd"}, {"patience": 1, "epochs": 9, "lr": 0.1}]
)
def test_a_child_is_the_same_alone_packed_or_after_others(recipe):
    work = workload(test=True, log_curves=True, **recipe)
    alone = [outcome(ChildTrainer(work).train([trial])[0]) for trial in TRIALS]
    trainer = ChildTrainer(work)
    assert [outcome(result) for result in trainer.train(TRIALS)] == alone
    assert [outcome(result) for result in trainer.train(TRIALS[::-1])] == alone[::-1]
    assert len({result[0] for result in alone}) == 3


@pytest.mark.parametrize("values", [30_000, 300_000])
def test_batches_are_shuffled_and_drawn_afresh_whatever_the_block_size(values, monkeypatch):
    images, labels = torch.from_numpy(digits().train.images), torch.arange(128)

    def epochs():
        loader = batches.Blocks(images, labels, DIGITS, TRIALS[1:2], 32, 4)
        return [[torch.cat(parts).flatten(0, 2) for parts in zip(*loader, strict=True)] for _ in range(4)]

    whole = epochs()
    monkeypatch.setattr(batches, "_block_values", lambda _: values)
    assert all(torch.equal(a[0], b[0]) for a, b in zip(whole, epochs(), strict=True))
    (first, order), (second, other_order) = whole[:2]
    assert sorted(order.tolist()) == list(range(128)) != order.tolist() != other_order.tolist()
    assert (first[order.argsort()] != second[other_order.argsort()]).flatten(1).any(1).float().mean() > 0.9


def sabotaged(fault):
    """A built-in net, as far as the fast path knows, that goes wrong for the second of TRIALS."""

    def build():
        net = NETS["convnet"]((1, 28, 28), 10)
        if torch.initial_seed() == TRIALS[1].seed:
            if fault == "error":
                raise OSError("stale file handle")
            net[0].weight.data[0] = fault
        return net

    return build


@pytest.mark.parametrize(
    ("fault", "precision", "error"),
    [("error", "auto", "OSError: stale file handle"), (torch.nan, "auto", DIVERGED), (torch.inf, "16-mixed", DIVERGED)],
)
def test_a_child_that_fails_touches_neither_its_pack_nor_the_next(fault, precision, error):
    work = workload(precision=precision, epochs=1)
    expected = [result.reward for result in ChildTrainer(work).train(TRIALS)]
    trainer = ChildTrainer(dataclasses.replace(work, model=dataclasses.replace(work.model, build=sabotaged(fault))))
    results = trainer.train(TRIALS)
    assert [result.reward for result in results] == [expected[0], None, expected[2]]
    assert results[1].error == error
    assert [result.reward for result in trainer.train([TRIALS[0], TRIALS[2], TRIALS[0]])][1] == expected[2]
    assert work.packs == (precision == "auto"), "a pack would share one loss scale"


@pytest.mark.parametrize(
    "recipe",
    [
        {"batch_size": 50},
        {"optimizer": "sgd"},  # on the lane kernels, whose rounding Adam would magnify in gradients near zero
        {"net": "lenet", "optimizer": "sgd", "schedule": "linear", "label_smoothing": 0.2, "momentum": 0.8},
        {"net": "mlp", "optimizer": "adam", "warmup": 0.4, "weight_decay": 0.1, "batch_size": 50},
        {"net": "mlp", "patience": 1, "epochs": 12, "schedule": "constant", "lr": 0.03},
        {"net": "mlp", "precision": "bf16-mixed", "lr": 0.001, "epochs": 2},
    ],
    ids=str,
)
def test_the_fast_path_does_what_the_plain_path_does(recipe):
    """The contract that lets a run choose it. Only rounding may differ, which a few steps hardly magnify."""
    works = [workload(test=True, log_curves=True, compiled=compiled, **recipe) for compiled in (True, False)]
    assert [work.needs_plain_path for work in works] == [None, "child.compiled is off"]
    for fast, plain in zip(*(ChildTrainer(work).train(TRIALS) for work in works), strict=True):
        assert fast.reward == pytest.approx(plain.reward, abs=3e-3)
        assert (fast.predictions == plain.predictions).mean() > 0.97
        losses = [[epoch["train_loss"] for epoch in result.curves] for result in (fast, plain)]
        assert losses[0] == pytest.approx(losses[1], rel=5e-3)
        for name, weights in plain.weights.items():
            assert np.linalg.norm(fast.weights[name] - weights) <= 0.02 * np.linalg.norm(weights) + 1e-4, name


def test_early_stopping_keeps_the_best_epoch_and_its_weights():
    work = workload(test=True, log_curves=True, patience=2, epochs=60, schedule="constant")
    result = ChildTrainer(dataclasses.replace(work, task=dataclasses.replace(DIGITS, reward="accuracy"))).train(
        TRIALS[:1]
    )[0]
    curve = [epoch["val_accuracy"] for epoch in result.curves]
    assert len(curve) < 60
    assert result.val_accuracy == max(curve) == curve[-3]
    net = work.model.build()
    net.load_state_dict({name: torch.tensor(value) for name, value in result.weights.items()})
    logits = TorchNet(net, work.child).eval()(torch.from_numpy(work.test.images))
    assert (logits.argmax(1).numpy() == result.predictions).mean() > 0.99


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "64-true"])
def test_other_precisions_learn_and_keep_their_weights(precision):
    result = ChildTrainer(workload(precision=precision, epochs=8, test=True)).train(TRIALS[:1])[0]
    assert result.val_accuracy > 0.6
    assert (
        safetensors.load(safetensors.save(result.weights)).keys()
        == NETS["convnet"]((1, 28, 28), 10).state_dict().keys()
    )


def test_slurm_does_not_change_a_child(monkeypatch, tmp_path):
    expected = ChildTrainer(workload()).train([Trial(0, 0, Policy())])[0].reward
    for name, value in {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "search", "SLURM_JOB_ID": "7"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hpc_ckpt_1.ckpt").write_text("someone else's")
    assert ChildTrainer(workload()).train([Trial(0, 0, Policy())])[0].reward == expected
