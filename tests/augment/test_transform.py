import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from pictures import photo
from PIL import Image
from strategies import policies
from torch.utils.data import DataLoader
from torchvision import tv_tensors
from torchvision.transforms import v2

from augsearch import InputError, Policy, PolicyTransform, Step, register_op
from augsearch.policy.scale import Scale

WARPS = [Step("HorizontalFlip", 0.5), Step("Rotate", 1, (0, 30)), Step("Shift", 1, 0.1), Step("Elastic", 1, 0.02)]


def seeded(transform, *inputs):
    torch.manual_seed(5)
    return transform(*inputs)


@given(policies())
def test_every_kind_of_input_gets_the_same_draw_and_stays_unchanged(policy):
    transform = PolicyTransform(policy)
    for channels in (1, 3):
        image = photo(channels, 20, 27)
        pixels = image.permute(1, 2, 0).numpy().copy()
        expected = seeded(transform, image)
        assert torch.equal(image, photo(channels, 20, 27))
        assert torch.equal(seeded(transform, image[None])[0], expected)
        assert torch.equal(seeded(transform, torch.from_numpy(pixels).permute(2, 0, 1)), expected)
        assert np.array_equal(seeded(transform, pixels), expected.permute(1, 2, 0))
        assert np.array_equal(seeded(transform, pixels[None])[0], expected.permute(1, 2, 0))
        assert np.array_equal(seeded(transform, pixels.squeeze()), expected.permute(1, 2, 0).squeeze())
        assert torch.equal(v2.functional.pil_to_tensor(seeded(transform, Image.fromarray(pixels.squeeze()))), expected)
        assert np.array_equal(pixels, image.permute(1, 2, 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
def test_floats_follow_the_same_draw_and_keep_their_precision(dtype):
    policy = Policy([[Step("Contrast", 1, (0, 0.5))]], WARPS, interpolation="bilinear", merge_warps=True)
    transform, batch = PolicyTransform(policy), photo().expand(6, -1, -1, -1)
    result = seeded(transform, (batch / 255).to(dtype))
    assert result.dtype == dtype
    assert (255 * result.float() - seeded(transform, batch)).abs().max() < 3
    assert (255 * seeded(transform, (batch + 0.2) / 255) - seeded(transform, batch)).abs().max() < 3
    fine = torch.rand(3, 8, 8).to(dtype)
    assert torch.allclose(PolicyTransform(Policy(always=[Step("VerticalFlip")]))(fine), fine.flip(1), atol=1e-6)
    assert torch.equal(PolicyTransform(Policy())(fine), fine)


def test_deep_images_use_the_policys_scale():
    transform = PolicyTransform(Policy(always=[Step("Invert")], scale=Scale(100, 4100, False)))
    result = transform(np.array([[100, 1100, 4100]], np.uint16))
    assert (result.dtype, result.tolist()) == (np.uint16, [[4100, 3100, 100]])
    assert transform(torch.full((1, 2, 2), 0.25))[0, 0, 0] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (torch.randn(3, 8, 8), "before Normalize"),
        (torch.full((3, 8, 8), torch.nan), "0 to 1"),
        (torch.zeros(3, 8, 8, dtype=torch.int64), "int64"),
        (torch.zeros(8, 8, 3, dtype=torch.uint8), r"\(C, H, W\)"),
        (np.zeros((3, 8, 8), np.uint8), r"\(H, W, C\)"),
        ("photo.png", "one image"),
    ],
)
def test_unusable_input_is_named(image, cause):
    with pytest.raises(InputError, match=cause):
        PolicyTransform(Policy.preset("crop"))(image)


def test_each_image_of_a_batch_gets_its_own_draw():
    transform, batch = PolicyTransform(Policy(always=WARPS)), photo().expand(32, -1, -1, -1)
    assert len(torch.cat([transform(batch), transform(batch)]).unique(dim=0)) == 64
    assert transform(batch[:0]).shape == (0, 3, 32, 32)


@pytest.mark.parametrize("fill", [128, "reflect"])
@pytest.mark.parametrize("merge", [True, False])
def test_masks_follow_the_geometry_and_ignore_colour(fill, merge):
    labels = torch.randint(1, 100, (4, 24, 30))
    geometry = Policy(always=[*WARPS, Step("Invert")], fill=fill, merge_warps=merge)
    image, mask = PolicyTransform(geometry, mask_fill=128)(labels[:, None].byte(), tv_tensors.Mask(labels))
    assert isinstance(mask, tv_tensors.Mask)
    assert mask.dtype == torch.int64
    assert (mask != 255 - image[:, 0]).float().mean() < 0.002

    smooth = PolicyTransform(Policy(always=WARPS, interpolation="bilinear"))
    _, mask = smooth(Image.new("RGB", (30, 24)), tv_tensors.Mask(labels[0] % 2 * 7 + 3))
    assert set(mask.unique().tolist()) == {0, 3, 10}


@pytest.mark.parametrize("merge", [True, False])
def test_boxes_and_keypoints_land_on_their_content(merge):
    policy = Policy(always=[*WARPS, Step("ShearX", 1, 0.1), Step("Zoom", 1, 0.2)], merge_warps=merge)
    image, size = torch.zeros(3, 96, 128, dtype=torch.uint8), (96, 128)
    image[0, 38:58, 50:80], image[1, 43:48, 58:63] = 255, 255
    sample = {
        "image": tv_tensors.Image(image),
        "boxes": tv_tensors.BoundingBoxes([[50, 38, 30, 20]], format="XYWH", canvas_size=size),
        "points": tv_tensors.KeyPoints([[60.0, 45.0]], canvas_size=size),
        "label": torch.tensor(3),
    }
    torch.manual_seed(0)
    for _ in range(10):
        result = v2.Compose([PolicyTransform(policy)])(sample)
        box, dot = (result["image"][channel].nonzero().flip(1).float() for channel in (0, 1))
        corner, extent = result["boxes"][0].view(2, 2)
        assert (corner - box.amin(0)).abs().max() <= 2
        assert (corner + extent - box.amax(0) - 1).abs().max() <= 2
        assert (result["points"][0] - dot.mean(0)).abs().max() < 1.2
        assert result["label"] is sample["label"]


def test_a_mask_that_is_not_marked_is_refused():
    with pytest.raises(InputError, match=r"tv_tensors\.Mask"):
        PolicyTransform(Policy.preset("crop"))(photo(), torch.zeros(32, 32))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_draws_differ_across_workers_and_epochs_but_follow_the_seed(method, own_function):
    transform = PolicyTransform(Policy(always=[*WARPS, Step(own_function, 1, (1, 9))]))
    transform(photo())  # so that a fork inherits warm kernels
    options = {"num_workers": 2, "multiprocessing_context": method, "persistent_workers": True}
    loader = DataLoader([photo()] * 8, None, collate_fn=transform, **options)
    images = seeded(lambda: torch.stack([*loader, *loader]))
    assert len(images.unique(dim=0)) == 16
    options["multiprocessing_context"] = "fork"
    assert torch.equal(
        seeded(lambda: torch.stack([*DataLoader([photo()] * 8, None, collate_fn=transform, **options)])), images[:8]
    )


def test_own_functions_run_in_their_place_and_are_checked(own_function):
    steps = [Step("Invert"), Step(own_function, 1, 0), Step("VerticalFlip")]
    transform = pickle.loads(pickle.dumps(PolicyTransform(Policy(always=steps))))
    assert torch.equal(transform(photo()), (255 - photo()).flip(1))
    register_op("Halve", lambda image, _: image / 2)
    with pytest.raises(InputError, match=r"Halve.*uint8"):
        PolicyTransform(Policy(always=[Step("Halve")]))(photo())


class Mirror(torch.nn.Module):
    def forward(self, image):
        return image.flip(2)


@pytest.mark.parametrize(
    "function",
    [
        lambda image: image.flip(2),
        lambda image, axis=2: image.flip(axis),
        lambda image, magnitude: image.flip(2) * round(magnitude),  # one that insists gets 1
        Mirror(),
        v2.RandomHorizontalFlip(1),
        v2.functional.horizontal_flip,
    ],
)
def test_a_function_without_magnitudes_gets_the_image_alone(function):
    register_op("Mirror", function)
    assert torch.equal(PolicyTransform(Policy(always=[Step("Mirror")]))(photo()), photo().flip(2))


def test_a_function_that_cannot_take_its_arguments_is_refused_at_once():
    for options in ({"magnitudes": (0, 1)}, {"signed": True}):
        with pytest.raises(InputError, match="takes an image alone"):
            register_op("Mirror", Mirror(), **options)
    with pytest.raises(InputError, match=r"must take \(image\) or"):
        register_op("Three", lambda image, a, b: image, (0, 1))


def test_using_a_policy_loads_neither_lightning_nor_hydra():
    code = "import sys, torch, augsearch as a\n"
    code += "a.PolicyTransform(a.Policy.preset('randaugment'))(torch.zeros(3, 8, 8, dtype=torch.uint8))\n"
    code += "print([m for m in ('pytorch_lightning', 'hydra', 'omegaconf') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
