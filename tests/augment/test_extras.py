import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from augsearch import InputError, Policy, PolicyMix, PolicyTransform, PolicyViews
from augsearch.augment.mix import draw_mix, mixed
from augsearch.policy.extras import Mix, View

VIEWS = (View(mirror=True), View(turns=1), View(right=0.25), View(mirror=True, turns=2, down=-1 / 32))


def flat_images(count, height=12, width=20):
    """Each has one level of its own, so a pixel tells where it came from."""
    return torch.arange(count, dtype=torch.float32).view(-1, 1, 1, 1).expand(-1, 3, height, width).contiguous()


@given(st.sampled_from(["mixup", "cutmix"]), st.floats(0.05, 4), st.floats(0, 1), st.integers(1, 9), st.integers(0, 99))
def test_soft_labels_are_the_shares_of_the_images_that_were_mixed(kind, alpha, probability, count, seed):
    images, labels = flat_images(count), torch.arange(count)
    torch.manual_seed(seed)
    mixed, soft = PolicyMix(Policy(mix=Mix(kind, alpha, probability)), 9)(images, labels)
    assert torch.equal(images, flat_images(count))
    assert torch.allclose(soft.sum(1), torch.ones(count))
    assert torch.allclose(mixed.mean((1, 2, 3)), soft @ torch.arange(9.0), atol=1e-4)
    assert kind == "mixup" or torch.equal(mixed, mixed.round())


def test_mixing_follows_its_settings_and_torchs_seed():
    images, labels = flat_images(4000, 2, 2), torch.arange(4000) % 2
    mix = PolicyMix(Policy(mix=Mix("mixup", 2, 0.25)), 2)
    torch.manual_seed(0)
    first, second = mix(images, labels)[1], mix(images, labels)[1]
    torch.manual_seed(0)
    assert torch.equal(first, mix(images, labels)[1])
    assert not torch.equal(first, second)
    others = first[torch.arange(4000), 1 - labels]
    assert (others > 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert others[others > 0].var() == pytest.approx(1 / 20, rel=0.15)  # of Beta(2, 2)


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float64])
def test_mixed_images_keep_their_type(kind, dtype):
    images = (25 * flat_images(10)).to(dtype)
    mixed, soft = PolicyMix(Policy(mix=Mix(kind, 1)), 10)(images, torch.arange(10)[:, None])
    assert (mixed.dtype, mixed.shape, soft.dtype) == (dtype, images.shape, torch.float32)
    assert torch.allclose(mixed.float().mean((1, 2, 3)), soft @ (25 * torch.arange(10.0)), atol=1.5)


@given(st.integers(0, 99), st.integers(1, 5))
def test_cutmix_pastes_the_same_boxes_by_numpy_as_by_torch(seed, count):
    generator = np.random.default_rng(seed)
    images, labels = torch.from_numpy(generator.random((2, 3, count, 2, 7, 9))), torch.ones(2, 3, count, 1)
    draws = draw_mix(Mix("cutmix", 1, 0.7), 6 * count, 7, 9, generator).reshape(2, 3, count, -1)
    by_torch, _ = mixed(images.clone().requires_grad_(), labels, draws)
    assert by_torch.requires_grad
    assert torch.equal(mixed(images, labels, draws)[0], by_torch)


def test_a_policy_without_extras_changes_nothing():
    images, policy = torch.rand(3, 1, 8, 8), Policy.preset("randaugment")
    mixed, soft = PolicyMix(policy, 4)(images, torch.tensor([3, 0, 3]))
    assert torch.equal(mixed, images)
    assert soft.tolist() == [[0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 1]]
    assert torch.equal(PolicyViews(policy)(images), images[None])


def test_views():
    images = torch.arange(2 * 3 * 8 * 8).view(2, 3, 8, 8).to(torch.int16)
    views, plain = PolicyViews(Policy(views=VIEWS))(images).numpy(), images.numpy()
    assert np.array_equal(views[:3], [plain, plain[..., ::-1], np.rot90(plain, 1, (2, 3))])
    assert np.array_equal(views[3], plain[..., [0, 0, 0, 1, 2, 3, 4, 5]])
    assert np.array_equal(views[4], plain[:, :, [6, 5, 4, 3, 2, 1, 0, 0]])
    assert np.array_equal(PolicyViews(Policy(views=VIEWS))(images[1]), views[:, 1])


def test_extras_are_saved_and_leave_the_transform_alone(tmp_path):
    plain = Policy.preset("randaugment")
    policy = Policy(plain.sub_policies, picks=2, mix=Mix("cutmix", 1, 0.5), views=VIEWS)
    policy.save(tmp_path / "policy.json")
    assert Policy.load(tmp_path / "policy.json") == policy
    assert not {"mix", "views"} & plain.to_dict().keys()
    assert "CutMix with alpha 1, for 50% of the images" in str(policy)
    assert len(PolicyViews(tmp_path / "policy.json")(torch.zeros(1, 1, 4, 4))) == 5
    images, results = torch.randint(256, (8, 3, 16, 16), dtype=torch.uint8), []
    for own in (plain, policy):
        torch.manual_seed(0)
        results.append(PolicyTransform(own)(images))
    assert torch.equal(*results)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"mix": {"kind": "mixupp", "alpha": 1}}, "Did you mean 'mixup'"),
        ({"mix": {"kind": "mixup", "alpha": 0}}, "alpha"),
        ({"mix": {"kind": "mixup"}}, "lacks 'alpha'"),
        ({"views": [{"turns": 4}]}, "turns"),
        ({"views": [{"zoom": 2}]}, "zoom"),
        ({"views": [{}] * 256}, "256 views"),
    ],
)
def test_bad_extras_in_a_file_are_named(extra, cause, tmp_path):
    (tmp_path / "policy.json").write_text(json.dumps({"format": 1, "always": [], **extra}))
    with pytest.raises(InputError, match=cause):
        Policy.load(tmp_path / "policy.json")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: PolicyMix(Policy(), 0), "num_classes"),
        (lambda: PolicyMix(Policy(), 2)(torch.zeros(1, 4, 4), torch.tensor([0])), "a batch"),
        (lambda: PolicyMix(Policy(), 2)(torch.zeros(2, 1, 4, 4), torch.eye(2)), "one class index"),
        (lambda: PolicyMix(Policy(), 2)(torch.zeros(2, 1, 4, 4), torch.tensor([0, 2])), "from 0 to 2"),
        (lambda: PolicyViews(Policy())(np.zeros((1, 4, 4, 3))), "takes a tensor"),
        (lambda: PolicyViews(Policy(views=VIEWS))(torch.zeros(1, 1, 4, 6)), "square"),
    ],
)
def test_bad_calls_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
