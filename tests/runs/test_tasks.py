"""Whole runs on masks, several labels, numbers and boxes."""

import dataclasses
import json

import albumentations
import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from running import CPU, SEARCH_ONLY, SHORT, command, results, search
from torch import nn
from torchvision import transforms, tv_tensors
from torchvision.transforms import v2

import augsearch
from augsearch import InputError, Policy, Step
from augsearch.child.batches import Blocks
from augsearch.child.work import Trial
from augsearch.data.dataset import IGNORED
from augsearch.data.items import ItemForm
from augsearch.report.sweep import Sweep
from augsearch.tasks.segmentation import Segmentation

QUICK = ["child.epochs=3", "data.near_copies=false", "search.playoff_seeds=1", "search.trials=4"]
SHIFT = Policy(always=[Step("Shift", 1, 0.25), Step("HorizontalFlip", 0.5)])


def squares(count=60, size=(20, 26)):
    """Noise with a bright square, and in some a grey one; and their masks."""
    generator, masks = np.random.default_rng(0), np.zeros((count, *size), np.uint8)
    for mask in masks:
        for value in (2, 1) if generator.random() < 0.6 else (1,):
            top, left = generator.integers(0, np.subtract(size, 8))
            side = generator.integers(4, 9)
            mask[top : top + side, left : left + side] = value
    return (np.array([0, 200, 100])[masks] + generator.integers(0, 40, masks.shape)).astype(np.uint8), masks


def evaluate(folder, data, *overrides, policy=SHIFT, **objects):
    fixed = ["executor=inline", *CPU, "data.near_copies=false", "verdict.seeds=2", f"hydra.run.dir={folder}"]
    return augsearch.evaluate(policy, data, overrides=[*fixed, *overrides], **objects)


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    images, masks = squares()
    np.savez(folder / "data.npz", images=images, masks=masks)
    source = ["data=npz", f"data.path={folder / 'data.npz'}", "child.crop_size=16"]
    return search(folder / "run", *source, *QUICK, "child.epochs=6", sizes=[])


def test_masks_get_a_unet_their_own_rivals_and_a_verdict_in_iou(segmented):
    summary, verdict = segmented.summary, segmented.verdict
    assert (summary["task"], verdict["child"], verdict["metric"]) == ("segmentation", "unet", "mean_iou")
    assert {"nnunet", "scale_jitter", "torchvision_segmentation"} <= {entry["name"] for entry in summary["playoff"]}
    assert verdict["covers"] == ["seeds", "images"] and set(verdict["per_class"]) == {"0", "1", "2"}
    assert np.mean(verdict["test_dice"]["policy"]) > np.mean(verdict["test_scores"]["policy"]) > 0.4
    page = (segmented.run_dir / "report.html").read_text()
    assert "mean IoU" in page and "Dice" in page and "mask_fill=255" in page
    picture = np.load(segmented.run_dir / "gallery.npz")["picture"]
    assert (picture[..., 0] != picture[..., 2]).mean() > 0.5, "grey images have their masks drawn in colour"


def test_masks_are_searched_and_simplified_alike_on_ray(tmp_path):
    images, masks = squares()
    np.savez(tmp_path / "data.npz", images=images, masks=masks)
    overrides = ["data=npz", f"data.path={tmp_path / 'data.npz'}", "child.crop_size=16", *QUICK, "search.simplify=true"]
    overrides += ["search.recipes=false", "search.playoff_seeds=2"]
    inline = search(tmp_path / "inline", *overrides, sizes=[])
    command("search", *CPU, *SHORT, *overrides, "executor=ray", "executor.workers=1", "hydra.run.dir=ray", cwd=tmp_path)
    assert results(tmp_path / "ray") == results(inline.run_dir)


def test_a_run_on_masks_resumes_and_evaluates_to_the_same_scores(segmented, tmp_path):
    before = results(segmented.run_dir)
    retrains = segmented.run_dir / "retrains.jsonl"
    retrains.write_text("".join(retrains.read_text().splitlines(True)[:-3]))
    (segmented.run_dir / "summary.json").unlink()
    augsearch.resume(segmented.run_dir)
    assert results(segmented.run_dir) == before
    again = evaluate(tmp_path, None, policy=segmented.run_dir)
    assert again.verdict["test_scores"]["policy"] == segmented.verdict["test_scores"]["policy"]


@pytest.mark.parametrize("fill", [77, "reflect"])
def test_masks_follow_their_images_through_a_policy_and_a_crop(fill):
    masks = torch.from_numpy(squares(16)[1])
    steps = [Step("Rotate", 1, (0, 40)), Step("Shift", 1, 0.2), Step("HorizontalFlip", 0.5)]
    task = Segmentation(["0", "1", "2"], ItemForm(), [0, 1, 2], np.ones(3), 12, None)
    trials = [Trial(seed, seed, Policy(always=steps, fill=fill)) for seed in range(2)]
    (block,) = Blocks(masks[:, None].clone(), masks, task, trials, 8, 1)
    assert block.labels.shape == (2, 2, 8, 12, 12)
    assert torch.equal(block.labels, torch.where(block.images == 77, IGNORED, block.images)[:, :, :, 0].long())
    assert (block.labels == IGNORED).any() == (fill == 77)


def test_the_fast_path_segments_as_the_plain_path_does(tmp_path):
    scores = [
        evaluate(tmp_path / own, squares(), "child.epochs=3", f"child.compiled={own}").verdict["test_scores"]["policy"]
        for own in ("true", "false")
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


def test_a_net_from_segmentation_models_pytorch_trains_on_any_size(tmp_path):
    child = [
        "child._target_=segmentation_models_pytorch.FPN",
        "child.args.encoder_name=resnet18",
        "child.args.encoder_weights=null",
    ]
    verdict = evaluate(tmp_path, squares(30, (40, 52)), *child, "child.epochs=1", "verdict.seeds=1").verdict
    assert verdict["child"] == "FPN" and 0 < verdict["test_scores"]["policy"][0] < 1


@pytest.mark.parametrize("loss", ["torch.nn.CrossEntropyLoss", "torch.nn.functional.cross_entropy,ignore_index:9"])
def test_an_own_loss_ignores_what_comes_from_beyond_the_border(tmp_path, loss):
    verdict = evaluate(
        tmp_path, squares(), f"child.loss={{_target_:{loss}}}", "child.epochs=6", "verdict.seeds=1"
    ).verdict
    assert verdict["test_scores"]["policy"][0] > 0.4


def test_a_rivals_transform_moves_masks_or_is_refused(tmp_path):
    flip = Policy(always=[Step("HorizontalFlip")])
    rivals = {"v2": v2.RandomHorizontalFlip(1), "other": albumentations.Compose([albumentations.HorizontalFlip(p=1)])}
    overrides = ["child.epochs=2", "search.playoff_seeds=1"]
    scores = evaluate(tmp_path / "a", squares(), *overrides, policy=flip, rivals=rivals).verdict["test_scores"]
    assert scores["policy"] == scores["v2"] == scores["other"]
    with pytest.raises(InputError, match="with their targets"):
        evaluate(tmp_path / "b", squares(), rivals={"old": transforms.Compose([transforms.RandomHorizontalFlip()])})


class OwnSegmenter(pl.LightningModule):
    """Its loss knows nothing of 255, and it gives one channel for each value of the masks."""

    def __init__(self, num_classes):
        super().__init__()
        self.net = nn.Sequential(nn.Conv2d(1, 8, 1), nn.ReLU(), nn.Conv2d(8, num_classes, 1))

    def forward(self, images):
        return self.net(images)

    def training_step(self, batch, _):
        assert set(batch[1].unique().tolist()) <= {-100, 0, 3, 6}
        return nn.functional.cross_entropy(self(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.1)


def test_a_lightning_module_gets_the_values_of_its_own_masks(tmp_path):
    images, masks = squares()
    verdict = evaluate(tmp_path, (images, 3 * masks), "child.epochs=12", model=OwnSegmenter).verdict
    assert min(verdict["test_scores"]["policy"]) > 0.6


@pytest.mark.parametrize(
    ("override", "cause"), [("search.reward=f1", "cannot act with task=segmentation"), ("child=convnet", "child=unet")]
)
def test_what_does_not_suit_masks_is_refused(tmp_path, override, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(tmp_path, squares(), override)


def test_several_labels_are_judged_by_average_precision(tmp_path):
    images, masks = squares(200)
    labels = np.stack([(masks == 2).any((1, 2)), (masks == 1).sum((1, 2)) > 30], axis=1).astype(int)
    result = search(tmp_path, *QUICK, "child.epochs=10", "proxy=small", sizes=[], train=(images, labels))
    verdict = result.verdict
    assert (result.summary["task"], verdict["metric"]) == ("multilabel", "mean_average_precision")
    assert not verdict["barely_learned"] and len(verdict["per_class"]) == 2


def test_numbers_are_judged_in_their_own_unit_and_less_is_better(tmp_path):
    images, masks = squares(200)
    areas = (masks == 1).sum((1, 2))
    overrides = ["task=regression", "child.epochs=24", "verdict.seeds=5"]
    objects = {"policy": Policy(), "rivals": {"ruinous": Policy(always=[Step("Cutout", 1, 0.9)] * 3)}}
    found = [
        evaluate(tmp_path / str(unit), (images, unit * (1e3 + areas)), *overrides, **objects).verdict
        for unit in (1, 1e-15)
    ]
    verdict, errors = found[0], {name: np.mean(own) for name, own in found[0]["test_scores"].items()}
    assert (verdict["metric"], verdict["mode"], verdict["outcome"]) == ("mean_absolute_error", "min", "better")
    assert verdict["gains"]["ruinous"]["difference"] == pytest.approx(errors["ruinous"] - errors["policy"])
    assert 1 < errors["policy"] < 0.8 * np.abs(areas - np.median(areas)).mean()
    assert found[1]["interval"] == pytest.approx(np.multiply(verdict["interval"], 1e-15), abs=0.3e-15)


def test_a_sweep_on_numbers_ranks_the_lowest_error_first(tmp_path):
    images, masks = squares(120)
    np.savez(tmp_path / "data.npz", images=images, labels=(masks == 1).sum((1, 2)) / 7)
    data = ["data=npz", f"data.path={tmp_path / 'data.npz'}", "data.near_copies=false", "executor=inline"]
    sizes = [*SEARCH_ONLY, "search.trials=1", "child.epochs=1,30", f"hydra.sweep.dir={tmp_path / 'sweep'}"]
    command("search", "-m", *CPU, *data, *sizes)
    best, worst = Sweep(tmp_path / "sweep").ranking()
    assert "epochs=30" in best["run"] and float(best["validation"]) < float(worst["validation"])


class Boxes(torch.utils.data.Dataset):
    """One box in each image, and a label for it."""

    def __init__(self):
        self.images, self.masks = squares(40)

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        ys, xs = np.nonzero(self.masks[index] == 1)
        corners = [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]]
        boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=self.masks.shape[1:])
        return torch.from_numpy(self.images[index : index + 1]), {"boxes": boxes, "labels": torch.tensor([1])}


class BoxChecker(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.level = nn.Parameter(torch.zeros(()))

    def training_step(self, batch, _):
        for image, target in zip(*batch, strict=True):
            assert len(target["boxes"]) == len(target["labels"])
            for left, top, right, bottom in target["boxes"].round().int().tolist():
                assert right > left and bottom > top and 0.5 < image[:, top:bottom, left:right].mean() <= 1
        return (self.level - 1) ** 2

    def validation_step(self, batch, _):
        self.log("level", self.level, batch_size=len(batch[0]))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def test_boxes_follow_the_policy_into_a_lightning_module(tmp_path):
    monitor = ["search.monitor=level", "search.mode=max", "child.epochs=3"]
    policy = dataclasses.replace(SHIFT, always=[Step("Shift", 1, 0.5), *SHIFT.always[1:]])  # some boxes leave
    result = evaluate(tmp_path / "a", Boxes(), *monitor, policy=policy, model=BoxChecker)
    assert result.summary["task"] == "other" and result.verdict["test_scores"]["policy"][0] > 0.5
    assert json.loads((tmp_path / "a" / "summary.json").read_text())["metric"] == "level"
    with pytest.raises(InputError, match=r"search\.monitor"):
        evaluate(tmp_path / "b", Boxes(), model=BoxChecker)
