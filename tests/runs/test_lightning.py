"""The user's own LightningModule and DataModule, and all that a Trainer takes."""

import csv
import importlib
import json

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from pictures import blobs, write_folder
from running import CPU, SEARCH_ONLY, SHORT, TINY, command, lines, results, search
from safetensors.torch import load_file
from sklearn.metrics import f1_score
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, SubsetRandomSampler, TensorDataset, WeightedRandomSampler, random_split
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import augsearch
from augsearch import InputError

FEW = ["search.trials=2", *SEARCH_ONLY]
OWN_CODE = """
import pathlib
import pytorch_lightning as pl
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from augsearch.child.module import Classifier


class Module(pl.LightningModule):
    def __init__(self, num_classes, shape, lr=0.05):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Flatten(), nn.Linear(shape[0] * shape[1] * shape[2], num_classes))

    def forward(self, images):
        return self.net(images)

    def training_step(self, batch, index):
        return cross_entropy(self(batch[0]), batch[1])

    def validation_step(self, batch, index):
        self.log("val/loss", cross_entropy(self(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.lr)


class Idle(Classifier):
    def training_step(self, batch, index):
        return 0 * super().training_step(batch, index)


class Rates(pl.Callback):
    def __init__(self, file):
        self.file, self.rates = file, []

    def on_train_batch_start(self, trainer, *_):
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    def on_train_end(self, trainer, module):
        folder = pathlib.Path(trainer.default_root_dir)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.file).write_text(f"{type(trainer.optimizers[0]).__name__} {self.rates}")


def scaled(logits, labels, by):
    return by * cross_entropy(logits, labels)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "lit.py").write_text(OWN_CODE)
    return folder


@pytest.fixture
def lit(home, monkeypatch):
    monkeypatch.syspath_prepend(home)
    return importlib.import_module("lit")


def rewards(outcome):
    return [trial["reward"] for trial in lines(outcome.run_dir / "trials.jsonl")]


def test_a_module_trains_by_its_own_hooks(lit, tmp_path, capsys):
    class Contrary(lit.Module):
        def training_step(self, batch, index):
            return -super().training_step(batch, index)

    usual, contrary = (search(tmp_path / m.__name__, *FEW, "child.epochs=6", model=m) for m in (lit.Module, Contrary))
    assert usual.summary["val_accuracy"] > 0.4 > 0.15 > contrary.summary["val_accuracy"]
    assert usual.summary["path"] == "plain"
    assert "plain Lightning path, since the module trains by its own hooks" in capsys.readouterr().out
    frozen = search(tmp_path / "frozen", *FEW, "child.epochs=6", "child.args.lr=0", model=lit.Module)
    assert frozen.summary["val_accuracy"] < 0.25
    assert (
        search(tmp_path / "net", *FEW, "child.hooks=false", "child.epochs=6", model=Contrary).summary["val_accuracy"]
        > 0.3
    )


def test_a_module_of_the_unified_package_with_no_validation_step(tmp_path):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential(nn.Flatten(), nn.Linear(784, 10))

        def forward(self, images):
            return self.net(images)

        def training_step(self, batch, index):
            self.log("steps", 1.0, on_epoch=True, on_step=False, reduce_fx="sum", batch_size=1)
            return cross_entropy(self(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.05)

    outcome = search(tmp_path, *FEW, "child.epochs=6", "logger=csv", model=Module)
    assert outcome.summary["val_accuracy"] > 0.4
    with (tmp_path / "children" / "search" / "0001" / "metrics.csv").open() as file:
        assert [row["steps"] for row in csv.DictReader(file)] == ["2.0"] * 6


def test_a_logged_metric_is_the_reward_and_the_verdicts_metric(lit, tmp_path):
    outcome = search(
        tmp_path, "search.monitor=val/loss", "search.mode=min", "verdict.keep_weights=true", model=lit.Module
    )
    verdict, trials = outcome.verdict, lines(tmp_path / "trials.jsonl")
    assert all(trial["reward"] == -trial["val_score"] < 0 for trial in trials)
    assert outcome.summary["val_score"] == min(e["val_score"] for e in outcome.summary["playoff"] if e["seeds"] == 2)
    assert (verdict["metric"], verdict["mode"], verdict["covers"]) == ("val/loss", "min", ["seeds"])
    assert "covers the seeds only" in outcome.summary["sentence"]
    scores = verdict["test_scores"]
    assert verdict["gains"]["trivialaugment"]["difference"] == pytest.approx(
        np.mean(scores["trivialaugment"]) - np.mean(scores["policy"])
    )

    # The score is that of the test images, under the weights that were kept.
    module, run = lit.Module(10, (1, 28, 28)), json.loads((tmp_path / "run.json").read_text())
    module.load_state_dict(load_file(tmp_path / verdict["weights"]["policy"][0]))
    with np.load(augsearch.__path__[0] + "/data/sample/mnist_5k.npz") as digits:
        rows = json.loads((tmp_path / "splits.json").read_text())["test"]
        images, labels = torch.tensor(digits["images"][rows]), torch.tensor(digits["labels"][rows]).long()
    images = (images / 255 - run["normalization"]["mean"][0]) / run["normalization"]["std"][0]
    assert cross_entropy(module(images), labels).item() == pytest.approx(scores["policy"][0], rel=1e-4)

    overrides = ["executor=inline", "verdict.seeds=2", f"hydra.run.dir={tmp_path / 'test'}"]
    again = augsearch.evaluate(tmp_path, model=lit.Module, overrides=overrides)
    assert again.verdict["test_scores"]["policy"] == scores["policy"]


def test_a_module_without_logits_needs_only_its_metric(lit, tmp_path):
    class Hidden(lit.Module):
        def forward(self, images):
            return {"scores": self.net(images)}

        def training_step(self, batch, index):
            return cross_entropy(self.net(batch[0]), batch[1])

        def validation_step(self, batch, index):
            self.log("hits", (self.net(batch[0]).argmax(1) == batch[1]).float().mean())

    with pytest.raises(InputError, match=r"needs logits.*search\.monitor"):
        search(tmp_path / "run", model=Hidden)
    with pytest.raises(InputError, match="Did you mean 'hits'"):
        search(tmp_path / "run", "search.monitor=hit", "search.mode=max", model=Hidden)
    outcome = search(tmp_path / "run", "search.monitor=hits", "search.mode=max", "verdict.seeds=1", model=Hidden)
    assert outcome.verdict["test_scores"]["none"][0] > 0.2
    assert "hits" in (outcome.run_dir / "report.html").read_text()


@pytest.mark.parametrize("executor", ["local", "ray"])
def test_the_command_trains_a_module_alike_on_every_executor_and_keeps_its_logs(executor, home, lit, tmp_path):
    own = ["child=custom", "child._target_=lit.Module", "logger=csv", "+trainer.gradient_clip_val=0.5", *FEW]
    workers = [f"executor={executor}", "executor.workers=1", f"hydra.run.dir={tmp_path / 'run'}"]
    command("search", *TINY, *SHORT, *CPU, *own, *workers, cwd=home)
    assert results(tmp_path / "run") == results(search(tmp_path / "inline", *own).run_dir)
    logs = sorted((tmp_path / "run").rglob("metrics.csv"))
    assert [path.parent.name for path in logs] == ["0000", "0001"]
    assert "val/loss" in logs[0].read_text()


def test_trainer_arguments_a_loss_and_a_subclass_act(lit, tmp_path):
    def first(name, *overrides):
        recipe = ["child=mlp", "child.optimizer=sgd", "child.lr=0.3", "child.epochs=5"]
        return rewards(search(tmp_path / name, *FEW, *recipe, *overrides))[0]

    still = ["child.weight_decay=0"]
    untrained = first("idle", "child.module=lit.Idle", *still)
    assert first("usual") > untrained + 0.03
    assert first("clipped", "trainer.gradient_clip_val=1e-9", *still) == pytest.approx(untrained, abs=1e-4)
    assert first("loss", "child.loss._target_=lit.scaled", "child.loss.by=0", *still) == untrained
    smoothed = first("smooth", "child.label_smoothing=0.5")
    assert smoothed != first("usual again")
    assert first(
        "class", "child.label_smoothing=0.5", "child.loss._target_=torch.nn.CrossEntropyLoss"
    ) == pytest.approx(smoothed)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (["child.schedule={_target_:torch.optim.lr_scheduler.StepLR,step_size:1,gamma:0.5}"], [0.02, 0.02, 0.01, 0.01]),
        (
            ["child.schedule._target_=torch.optim.lr_scheduler.PolynomialLR", "child.schedule.interval=step"],
            [0.02, 0.015, 0.01, 0.005],
        ),
    ],
)
def test_any_optimiser_and_schedule_and_a_new_callback_for_each_child(schedule, rates, lit, tmp_path):
    own = ["child.optimizer._target_=torch.optim.RMSprop", "child.lr=0.02", *schedule]
    search(tmp_path, *FEW, *own, "+callbacks.rates._target_=lit.Rates", "+callbacks.rates.file=rates.txt")
    name, found = (tmp_path / "children" / "search" / "0001" / "rates.txt").read_text().split(" ", 1)
    assert (name, json.loads(found)) == ("RMSprop", pytest.approx(rates))


def test_lightnings_own_callbacks_and_tensorboard_have_a_folder_for_each_child(tmp_path):
    checkpoints = "callbacks.best={_target_:pytorch_lightning.callbacks.ModelCheckpoint,monitor:val_loss}"
    search(
        tmp_path,
        "search.trials=2",
        "search.playoff_seeds=1",
        "verdict.seeds=1",
        "logger=[csv,tensorboard]",
        checkpoints,
    )
    children = 2 + len(lines(tmp_path / "retrains.jsonl"))
    assert len({path.parent for path in (tmp_path / "children").rglob("events.*")}) == children
    assert len(list((tmp_path / "children").rglob("metrics.csv"))) == children
    assert len(list((tmp_path / "children").rglob("*.ckpt"))) == children


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["child.lr=0.1"], "child.lr cannot act on a LightningModule"),
        (["child.optimizer=adamw"], "child.optimizer cannot act"),
        (["trainer.gradient_clip=1"], "trainer.gradient_clip_val"),
        (["trainer.gradient_clip_algorithm=sideways"], "cannot train.*sideways"),
        (["logger=csv", "logger.csv.save_dir=logs"], "belongs to the search"),
        (["callbacks.stop={_target_:pytorch_lightning.callbacks.EarlyStopping,monitor:absent}"], "absent"),
        (["callbacks.timer._target_=lightning.pytorch.callbacks.Timer"], "must be a Callback of pytorch_lightning"),
        (["child.args.lr=[1]"], r"cannot train.*lit\.py, line"),
    ],
)
def test_what_cannot_act_or_cannot_train_is_told_before_the_search(overrides, cause, lit, tmp_path):
    with pytest.raises(InputError, match=cause):
        search(tmp_path / "run", *overrides, model=lit.Module)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("reward", ["f1", "auroc"])
def test_the_verdict_follows_the_reward(reward, tmp_path):
    outcome = search(tmp_path, f"search.reward={reward}")
    verdict = outcome.verdict
    assert (verdict["metric"], verdict["covers"]) == (reward, ["seeds", "images"])
    assert outcome.summary["val_score"] == pytest.approx(outcome.summary["playoff"][0]["reward"])
    assert reward.upper() in (tmp_path / "report.html").read_text()
    with np.load(tmp_path / "predictions.npz") as saved:
        f1 = [f1_score(saved["labels"], guesses, average="macro") for guesses in saved["none"]]
    assert (
        verdict["test_scores"]["none"] == pytest.approx(f1)
        if reward == "f1"
        else min(verdict["test_scores"]["none"]) > 0.6
    )


class Insects(pl.LightningDataModule):
    def __init__(self, **options):
        self.options = options
        super().__init__()

    def setup(self, stage):
        images, labels = blobs(120)
        whole = TensorDataset(torch.tensor(images).permute(0, 3, 1, 2) / 255, torch.tensor(labels))
        self.splits = random_split(whole, [70, 30, 20])

    def train_dataloader(self):
        return DataLoader(self.splits[0], **{"batch_size": 10} | self.options)

    def val_dataloader(self):
        return DataLoader(self.splits[1])

    def test_dataloader(self):
        return DataLoader(self.splits[2])


def watching(lit, batches):
    class Watching(lit.Module):
        def validation_step(self, batch, index):
            batches.append(batch[0])

    return Watching


def test_a_datamodule_supplies_the_splits_the_batch_size_and_the_units(lit, tmp_path):
    batches = []
    given = {"model": watching(lit, batches), "sizes": ["child.epochs=1"]}
    outcome = search(tmp_path, *FEW, train=Insects(shuffle=True), **given)
    assert [outcome.summary["data"][name] for name in ("train", "val", "test")] == [70, 30, 20]
    assert len(batches[-1]) == 10
    assert (float(batches[-1].min()), float(batches[-1].max())) == pytest.approx((0, 227 / 255), abs=0.02)
    assert (
        augsearch.resume(tmp_path, Insects(), model=given["model"], overrides=["search.trials=3"]).summary["trials"]
        == 3
    )
    sampled = search(tmp_path / "sampled", *FEW, train=Insects(sampler=SubsetRandomSampler(range(40))), **given)
    assert sampled.summary["data"]["train"] == 40


def test_a_datamodules_normalize_is_applied_after_the_policy(lit, tmp_path):
    steps = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5, 0.4, 0.3], [0.2] * 3)]
    train, val = (ImageFolder(write_folder(tmp_path / f"{n}", seed=n), v2.Compose(steps)) for n in (0, 1))
    batches, datamodule = [], pl.LightningDataModule.from_datasets(train, val, batch_size=60)
    search(tmp_path / "run", *FEW, train=datamodule, model=watching(lit, batches), sizes=["child.epochs=1"])
    assert torch.allclose(batches[-1], next(iter(DataLoader(val, 60)))[0], atol=1e-5)
    assert len(train.transform.transforms) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"collate_fn": list}, "its own way"),
        ({"sampler": WeightedRandomSampler([1] * 70, 70)}, "WeightedRandomSampler"),
    ],
)
def test_what_a_datamodule_does_that_the_search_cannot_is_refused(options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        search(tmp_path / "run", train=Insects(**options), sizes=[])
