import pytest
import torch
from pictures import photo
from running import SHORT, TINY, lines
from workloads import TRIALS, workload

import augsearch
from augsearch import Policy, PolicyTransform, Step
from augsearch.augment.backends.torch import apply as device
from augsearch.augment.backends.triton import apply as cuda
from augsearch.child.nets import convnet
from augsearch.child.train import ChildTrainer
from augsearch.policy.ops import OPS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def rewards(results):
    return [result.reward for result in results]


@pytest.mark.parametrize("recipe", [{}, {"net": "lenet", "optimizer": "sgd"}, {"net": "mlp", "patience": 2}])
def test_a_graphed_pack_trains_as_eager_children_do_alone(recipe):
    options = {"precision": "32-true", "epochs": 6, "lr": 0.003, **recipe}
    alone = [ChildTrainer(workload("cuda", compiled=False, **options)).train([trial])[0].reward for trial in TRIALS]
    trainer = ChildTrainer(workload("cuda", **options))
    assert rewards(trainer.train(TRIALS)) == pytest.approx(alone, abs=0.01)
    assert rewards(trainer.train(TRIALS[::-1])) == pytest.approx(alone[::-1], abs=0.01)
    assert rewards(trainer.train(TRIALS[:2])) == pytest.approx(alone[:2], abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"precision": "16-mixed"},
        {"net": "resnet18", "lr": 0.002},
        {"model": lambda shape, classes: convnet(shape, classes)},
    ],
)
def test_children_learn(options):
    assert ChildTrainer(workload("cuda", epochs=25, **options)).train(TRIALS[:1])[0].val_accuracy > 0.6


def test_augmenting_never_waits_for_the_device():
    everything = [Step(name, 0.5, op.magnitude(0.5)) for name, op in OPS.items()]
    transform = PolicyTransform(Policy(always=everything, interpolation="bilinear", fill="reflect"))
    batch = photo().expand(64, -1, -1, -1).cuda()
    assert cuda.works(batch.device)
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = transform(batch)
        device.apply(batch, transform._draw(64, 32, 32))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (result.device, result.dtype) == (batch.device, torch.uint8)
    assert transform(batch / 255).is_cuda


def test_a_pack_that_runs_out_of_memory_shrinks(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", f"per_process_memory_fraction:{3e9 / torch.cuda.mem_get_info()[1]}")
    large = ["child=wrn40_2", "data.image_size=63", "search.trials=8", "controller.m=8"]
    off = ["search.finalists=0", "verdict.seeds=0", f"hydra.run.dir={tmp_path}"]
    augsearch.search(overrides=[*TINY, *SHORT, *large, *off])
    assert "packs now hold at most" in capsys.readouterr().err
    assert [line["status"] for line in lines(tmp_path / "trials.jsonl")] == ["ok"] * 8
