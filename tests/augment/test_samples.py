"""An image with its targets and labels."""

import copy
from collections import OrderedDict, UserDict, deque, namedtuple
from collections.abc import MutableMapping
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import photo
from PIL import Image
from torchvision import tv_tensors

from augsearch import InputError, Policy, PolicyTransform, Step

FLIP = PolicyTransform(Policy(always=[Step("VerticalFlip"), Step("Invert")]))
IMAGE = photo(3, 20, 27)
PIXELS = IMAGE.permute(1, 2, 0).numpy()
LABELS = np.random.default_rng(0).integers(0, 5, (20, 27), np.uint8)


@dataclass(frozen=True, slots=True)
class Frozen:
    item: object


class Plain:
    def __init__(self, item):
        self.item, self.weights = item, torch.ones(3)


class Store(MutableMapping):
    def __init__(self, item):
        self.store = {"item": item}

    def __getitem__(self, key):
        return self.store[key]

    def __setitem__(self, key, value):
        self.store[key] = value

    def __delitem__(self, key):
        del self.store[key]

    def __iter__(self):
        return iter(self.store)

    def __len__(self):
        return len(self.store)


Named = namedtuple("Named", "item")
OwnDict = type("OwnDict", (dict,), {})
OwnList = type("OwnList", (list,), {})
# How to put an item into each container, and how to get it out.
CONTAINERS = [
    *((lambda item, kind=kind: kind([1, item]), lambda box: box[1]) for kind in (list, tuple, deque, OwnList)),
    *(
        (lambda item, kind=kind: kind({"item": item}), lambda box: box["item"])
        for kind in (dict, OrderedDict, UserDict, OwnDict, MappingProxyType)
    ),
    *((kind, lambda box: box.item) for kind in (Named, Frozen, Plain, lambda item: SimpleNamespace(item=item))),
    (Store, lambda box: box["item"]),
]


def check_nesting(layers):
    def nested(item):
        for put, _ in layers:
            item = put(item)
        return item

    def inside(box):
        for _, get in reversed(layers):
            box = get(box)
        return box

    mask = tv_tensors.Mask(LABELS)
    sample = nested(IMAGE), nested(mask), "cat"
    image, target, label = FLIP(*sample)
    assert (type(image), type(target), label) == (type(sample[0]), type(sample[1]), "cat")
    assert torch.equal(inside(image), 255 - IMAGE.flip(1))
    assert np.array_equal(inside(target), LABELS[::-1])
    assert inside(sample[0]) is IMAGE
    assert inside(sample[1]) is mask


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_is_rebuilt_and_the_input_stays(container):
    check_nesting([container])


@given(st.lists(st.sampled_from(CONTAINERS), max_size=4))
def test_containers_nest(layers):
    check_nesting(layers)


@pytest.mark.parametrize("image", [PIXELS, PIXELS[..., 0], IMAGE, Image.fromarray(PIXELS)])
@pytest.mark.parametrize(
    "mask",
    [
        LABELS,
        LABELS[..., None],
        LABELS.astype(">u2"),
        LABELS > 2,
        np.dstack([LABELS] * 7),
        torch.from_numpy(LABELS).long(),
        tv_tensors.Mask(LABELS[..., None]),
        Image.fromarray(LABELS).convert("P"),
        Image.fromarray(LABELS > 2),
    ],
)
def test_a_mask_under_its_key_follows_in_any_layout(image, mask):
    result = FLIP({"mask": mask, "image": image})
    assert type(result["mask"]) is type(mask)
    assert np.asarray(result["mask"]).dtype == np.asarray(mask).dtype
    assert np.array_equal(result["mask"], np.asarray(mask)[::-1])
    assert np.array_equal(result["image"], FLIP(image))


@pytest.mark.parametrize(
    ("label", "image"),
    [
        (torch.eye(10)[:1], IMAGE),
        (torch.eye(10), IMAGE),
        (torch.eye(10)[:8], IMAGE.expand(8, -1, -1, -1)),
        (np.ones((2, 5), np.float32), PIXELS),
        (np.ones((1, 10), np.float32), PIXELS[..., 0]),
        (torch.ones(2, 17, 3), IMAGE[0]),
    ],
)
def test_a_label_of_several_axes_passes_through_wherever_it_stands(label, image):
    before = copy.deepcopy(label)
    for result in (FLIP(label, image), FLIP(image, label)[::-1], [*FLIP({"y": label, "image": image}).values()]):
        assert np.array_equal(result[0], before)
        assert np.array_equal(result[1], FLIP(image))


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ((PIXELS, LABELS[..., None]), "which of"),
        ((LABELS, PIXELS), "as large as the image"),
        ({"image": PIXELS, "depth": LABELS[..., None]}, "as large as the image"),
        ((torch.eye(10), IMAGE[0]), "which of"),
        ((Image.fromarray(PIXELS), Image.fromarray(LABELS)), "not 2"),
        ((IMAGE, IMAGE), "which of"),
        (tv_tensors.Mask(LABELS), "not 0"),
        ({"image": IMAGE, "mask": LABELS[::2]}, r"its mask is \(10, 27\)"),
        ((IMAGE, {"boxes": torch.ones(1, 4)}), "tv_tensors.BoundingBoxes"),
        ({"image": PIXELS, "keypoints": [(3, 4)]}, "tv_tensors.KeyPoints"),
        ((IMAGE.expand(2, -1, -1, -1), tv_tensors.Mask(LABELS)), "as many masks"),
        ((IMAGE, tv_tensors.Video(IMAGE[None])), "Video cannot follow"),
    ],
)
def test_what_could_stay_behind_is_refused(sample, cause):
    with pytest.raises(InputError, match=cause):
        FLIP(sample)


@pytest.mark.parametrize(("fill", "dtype"), [(255, torch.bool), (-1, torch.uint8), (0.5, torch.int64)])
def test_a_mask_must_hold_its_fill(fill, dtype):
    with pytest.raises(InputError, match="mask_fill"):
        PolicyTransform(Policy.preset("crop"), fill)(IMAGE, tv_tensors.Mask(LABELS, dtype=dtype))


def test_a_sample_may_have_no_objects():
    boxes = tv_tensors.BoundingBoxes(torch.zeros(0, 4), format="XYXY", canvas_size=(20, 27))
    _, target = FLIP(IMAGE, {"boxes": boxes, "masks": tv_tensors.Mask(torch.zeros(0, 20, 27))})
    assert (target["boxes"].shape, target["masks"].shape) == ((0, 4), (0, 20, 27))
    assert FLIP(IMAGE[None][:0], tv_tensors.Mask(torch.zeros(0, 20, 27)))[1].shape == (0, 20, 27)
