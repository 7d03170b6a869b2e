import pytest
import torch
from pictures import photo
from torchvision.transforms import v2

from augsearch import InputError, Policy, PolicyTransform

CROP, FLIP = v2.RandomCrop((24, 40), (5, 3)), v2.RandomHorizontalFlip()
THEIRS = {
    "crop": CROP,
    "flip_crop": v2.Compose([CROP, FLIP]),
    "trivialaugment": v2.TrivialAugmentWide(),
    "randaugment": v2.RandAugment(),
    "randaugment_light": v2.RandAugment(magnitude=5),
    "randaugment_heavy": v2.RandAugment(magnitude=15),
    "flip_crop_trivialaugment": v2.Compose([CROP, FLIP, v2.TrivialAugmentWide()]),
    "flip_crop_randaugment": v2.Compose([CROP, FLIP, v2.RandAugment()]),
    **{f"autoaugment_{policy.value}": v2.AutoAugment(policy) for policy in v2.AutoAugmentPolicy},
}


@pytest.mark.parametrize("name", THEIRS)
def test_a_recipe_draws_what_torchvision_draws(name):
    torch.manual_seed(0)
    image = photo(3, 24, 40)
    ours = PolicyTransform(Policy.preset(name, (24, 40)))(image.expand(8000, -1, -1, -1)).flatten(1).float()
    theirs = torch.stack([THEIRS[name](image) for _ in range(1500)]).flatten(1).float()
    assert (ours.mean(0) - theirs.mean(0)).abs().mean() < 3.5 * theirs.std(0).mean() / 1500**0.5
    assert (ours.std(0) - theirs.std(0)).abs().mean() < 0.05 * theirs.std(0).mean()
    if not name.startswith("flip_crop_"):  # those have too many outcomes to list
        nearest = torch.cdist(theirs[:200], ours).amin(1) / ours.shape[1] ** 0.5
        assert (nearest < 2).float().mean() > 0.95, "torchvision's images are among ours"


def test_dihedral_draws_all_eight_equally():
    torch.manual_seed(0)
    turns = Policy(always=Policy.preset("dihedral_crop").always[:2])
    counts = PolicyTransform(turns)(photo().expand(4000, -1, -1, -1)).unique(dim=0, return_counts=True)[1]
    assert len(counts) == 8
    assert counts.min() > 430


def test_a_misspelt_recipe_gets_the_nearest_name():
    with pytest.raises(InputError, match="'randaugment'"):
        Policy.preset("RandAugment")
