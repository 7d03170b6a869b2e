"""The policy against what the user trains with today."""

import shlex

import albumentations
import numpy as np
import pytest
import torch
from albumentations.pytorch import ToTensorV2
from pictures import photo, write_folder
from running import CPU, SEARCH_ONLY, SHORT, TINY, command, results, search
from torchvision import transforms
from torchvision.transforms import v2

import augsearch
from augsearch import InputError, Policy, Step, request
from augsearch.augment.foreign import ForeignTransform
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra

IMAGES = np.stack([photo(3, 8, 12, seed).numpy() for seed in range(4)])
STATISTICS = [0.5, 0.4, 0.3], [0.2, 0.3, 0.25]
FLIPS = {
    "PIL": transforms.RandomHorizontalFlip(1),
    "normalised": transforms.Compose([v2.RandomHorizontalFlip(1), transforms.ToTensor(), v2.Normalize(*STATISTICS)]),
    "a step after Normalize": v2.Compose(
        [v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize(*STATISTICS), v2.RandomHorizontalFlip(1)]
    ),
    "tensors only": lambda image: image.flip(2),
    "floats only": v2.Compose([v2.Normalize(*STATISTICS), v2.RandomHorizontalFlip(1)]),
    "albumentations": albumentations.Compose([albumentations.HorizontalFlip(p=1)]),
    "albumentations to a tensor": albumentations.Compose(
        [albumentations.HorizontalFlip(p=1), albumentations.Normalize(*STATISTICS), ToTensorV2()]
    ),
}


@pytest.mark.parametrize("name", FLIPS)
def test_every_form_of_a_flip_gives_the_flipped_levels(name):
    images = torch.tensor(IMAGES)
    assert torch.equal(ForeignTransform(name, FLIPS[name], IMAGES)(images), images.flip(3))


@pytest.mark.parametrize(
    ("rivals", "cause"),
    [
        ({"mine": v2.RandomResizedCrop(224)}, r"into \(1, 224, 224\).*data\.image_size"),
        ({"mine": lambda image: image.no_such_method()}, "mine fails on images"),
        ({"mine": lambda image: v2.functional.pil_to_tensor(image) - 128.0}, "floats from 0 to 1"),
        ({"mine": "flip_crops"}, "Did you mean 'flip_crop'"),
        ({"policy": v2.Identity()}, "taken"),
        ({"crop": v2.Identity()}, "taken"),
        ([v2.Identity()], "give each a name"),
    ],
)
def test_a_rival_that_does_not_fit_is_told_before_the_search(rivals, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        search(tmp_path / "run", rivals=rivals)
    assert not (tmp_path / "run").exists()


def test_evaluate_pairs_the_policy_with_each_rival(tmp_path):
    overrides = [*TINY, *CPU, "child.epochs=8", "executor=inline", "executor.pack=4", "verdict.seeds=3"]
    overrides += ["search.playoff_seeds=1", f"hydra.run.dir={tmp_path}", "verdict.keep_weights=true"]
    rivals = {
        "same": v2.Identity(),
        "upside/down": v2.RandomVerticalFlip(1),
        "as policy": Policy(always=[Step("VerticalFlip")]),
    }
    outcome = augsearch.evaluate("none", rivals=rivals, overrides=overrides)
    scores, gains = outcome.verdict["test_scores"], outcome.verdict["gains"]
    assert scores["same"] == scores["policy"]
    assert scores["upside/down"] == scores["as policy"]
    assert gains["upside/down"]["interval"][0] > 0
    assert (outcome.verdict["against"], outcome.verdict["difference"]) == ("same", 0)
    assert outcome.summary["sentence"].endswith("This holds for convnet at 28x28, trained for 8 epochs.")


MINE = """
import albumentations
from torchvision.transforms import v2

turned = v2.RandomRotation(10)
shifted = albumentations.Compose([albumentations.Affine(translate_px=(-2, 2), p=1)])
"""


def test_rivals_from_the_command_join_the_playoff_and_train_alike_in_workers(tmp_path, monkeypatch):
    (tmp_path / "my_rivals.py").write_text(MINE)
    Policy(always=[Step("Invert", 0.1)]).save(tmp_path / "old.json")
    names = ["autoaugment_svhn", "old.json", "my_rivals.turned", "my_rivals.shifted"]
    rivals = f"verdict.rivals=[{','.join(names)}]"
    command("search", *TINY, *SHORT, *CPU, rivals, "hydra.run.dir=run", cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    outcome = search("inline", rivals)
    assert results(tmp_path / "run") == results(outcome.run_dir)
    assert set(names) <= outcome.verdict["gains"].keys() & {entry["name"] for entry in outcome.summary["playoff"]}
    assert outcome.summary["winner"] not in names


def test_a_rival_from_python_must_come_again_unchanged_on_resuming(tmp_path):
    search(tmp_path, rivals={"mine": v2.RandomRotation(10)})
    with pytest.raises(InputError, match="rival mine came from Python"):
        augsearch.resume(tmp_path)
    with pytest.raises(InputError, match="rival mine has changed"):
        augsearch.resume(tmp_path, rivals={"mine": v2.RandomRotation(30)})
    assert "mine" in augsearch.resume(tmp_path, rivals={"mine": v2.RandomRotation(10)}).verdict["gains"]


def test_a_run_on_own_data_ends_with_a_command_that_gives_a_pretrained_net_its_own_size(tmp_path, capsys):
    own = ["data=folder", f"data.path={write_folder(tmp_path / 'my photos')}", "data.image_size=8", *SEARCH_ONLY]
    run = search(tmp_path / "my run", *own, sizes=["child.epochs=1"]).run_dir
    arguments = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert arguments[:3] == ["augsearch", "evaluate", f"policy={run}"]

    def size(*more):
        composed = compose(for_hydra([*arguments[2:], *more], stored=True))
        return request.for_evaluation(composed, request.Objects()).settings.data.image_size

    assert (size(), size("data.image_size=96"), size("child.pretrained=false")) == (None, 96, 8)
