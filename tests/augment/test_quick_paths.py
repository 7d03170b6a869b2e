"""Each shortcut gives what the general way does."""

import gc
import io
import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch
from pictures import photo
from PIL import Image, ImageOps
from torchvision.transforms.v2 import functional as F

from augsearch import Policy, PolicyTransform, Step
from augsearch.augment.backends.numba import apply as cpu
from augsearch.augment.plan import AMOUNT, BILINEAR, COLUMNS, FILL, KIND, REFLECT, X0, XX, XY, Y0, YX, YY, Program
from augsearch.policy.primitives import Kind

SYMMETRIES = [(a, 0, 0, b) for a in (1, -1) for b in (1, -1)] + [(0, a, b, 0) for a in (1, -1) for b in (1, -1)]
DIHEDRAL = [Step("HorizontalFlip", 0.5), Step("VerticalFlip", 0.5), Step("QuarterTurn", 0.75)]


def noisy(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def applied(images, plan):
    """In place and into other memory, which must agree."""
    changed, source, filled = images.copy(), images.copy(), np.zeros_like(images)
    cpu.apply(changed, plan)
    cpu.apply(filled, plan, source)
    assert np.array_equal(source, images)
    assert np.array_equal(filled, changed)
    return changed


@pytest.mark.parametrize("fill", [9, REFLECT])
@pytest.mark.parametrize("size", [(15, 15), (16, 16), (37, 37), (70, 70), (4, 150), (1, 1)])
def test_flips_turns_and_whole_shifts_copy_the_right_pixels(size, fill):
    height, width = size
    image, margin = noisy(2, *size), 2 * max(size) + 20
    border = {"mode": "symmetric"} if fill == REFLECT else {"constant_values": fill}
    padded = np.pad(image, [(0, 0), (margin, margin), (margin, margin)], **border)
    ys, xs = np.indices(size) - (np.array(size).reshape(2, 1, 1) - 1) / 2
    shifts = [(0, 0), (3, -1), (-17, 2), (width - 1, 1 - height), (-width, 0), (0, height + 1)]
    for (xx, xy, yx, yy), (x0, y0), bilinear in itertools.product(SYMMETRIES, shifts, (0, 1)):
        plan = np.zeros((1, 1, COLUMNS), np.float32)
        plan[..., [KIND, FILL, BILINEAR]] = Kind.WARP, fill, bilinear
        plan[..., [XX, XY, X0, YX, YY, Y0]] = xx, xy, x0, yx, yy, y0
        rows = (yx * xs + yy * ys + y0 + (height - 1) / 2).astype(int) + margin
        columns = (xx * xs + xy * ys + x0 + (width - 1) / 2).astype(int) + margin
        assert np.array_equal(applied(image[None], plan)[0], padded[:, rows, columns]), plan


@pytest.mark.parametrize("fill", [9, "reflect"])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 33, 70), (6, 9, 600)])
def test_upright_nearest_warps_give_what_the_general_kernel_does(shape, fill):
    steps = [Step("Zoom", 1, (0, 1)), Step("Stretch", 1, (0, 1)), Step("Shift", 1, 0.2), *DIHEDRAL[:2]]
    plan = Program(Policy(always=steps, fill=fill, merge_warps=True)).draw(16, *shape[1:], seed=0)
    general = plan.copy()
    general[:, :, AMOUNT] = 1e-20  # a bend that moves nothing
    assert np.array_equal(applied(noisy(16, *shape), plan), applied(noisy(16, *shape), general))


@pytest.mark.parametrize("bilinear", [0, 1])
@pytest.mark.parametrize("fill", [9, REFLECT])
@pytest.mark.parametrize("slant", [0, 1])
def test_a_warp_whose_matrix_has_overflowed_reads_within_the_image(slant, fill, bilinear):
    plan = np.zeros((1, 1, COLUMNS), np.float32)
    plan[..., [KIND, FILL, BILINEAR]] = Kind.WARP, fill, bilinear
    plan[..., [XX, XY, X0, YY]] = np.inf, slant, np.nan, 1e30
    assert (applied(np.full((1, 3, 21, 21), 9, np.uint8), plan) == 9).all()


@pytest.mark.parametrize("size", [(7, 9), (16, 32), (41, 53)])
def test_tables_serve_whole_vectors_and_what_is_left(size):
    image = Image.fromarray(noisy(*size) // 3 * 3)
    assert PolicyTransform(Policy(always=[Step("Equalize")]))(image) == ImageOps.equalize(image)


@pytest.mark.parametrize("merge", [True, False])
@pytest.mark.parametrize(("channels", "width"), [(1, 20), (3, 20), (3, 26)])
def test_pillow_flips_and_turns_as_the_kernels_do(channels, width, merge):
    steps = [*DIHEDRAL, Step("Elastic", 0.1, 0.05), Step("Invert", 0.1)]
    transform, tensor = PolicyTransform(Policy(always=steps, merge_warps=merge)), photo(channels, 20, width)
    image = F.to_pil_image(tensor)
    for seed in range(100):
        torch.manual_seed(seed)
        expected = transform(tensor)
        torch.manual_seed(seed)
        assert torch.equal(F.pil_to_tensor(transform(image)), expected)


@pytest.fixture(params=["one block", "several blocks", "padded rows"])
def pillow_memory(request):
    """As PILLOW_BLOCK_SIZE and PILLOW_ALIGNMENT set it."""
    block, alignment = Image.core.get_block_size(), Image.core.get_alignment()
    Image.core.set_block_size(4096 if request.param == "several blocks" else block)
    Image.core.set_alignment(64 if request.param == "padded rows" else alignment)
    yield
    Image.core.set_block_size(block)
    Image.core.set_alignment(alignment)


@pytest.mark.parametrize("name", ["Invert", "VerticalFlip"])
def test_an_rgb_image_gives_one_of_its_own_wherever_its_pixels_lie(name, pillow_memory):
    pixels, file = noisy(50, 41, 3), io.BytesIO()
    owner = Image.fromarray(pixels)
    owner.save(file, "PNG", dpi=(90, 90))
    images = [owner, Image.open(file)]  # the second is not loaded yet
    if Image.core.get_block_size() > 4096 and Image.core.get_alignment() == 1:
        images.append(Image.fromarrow(owner, "RGB", owner.size))  # with borrowed memory
    for image in images:
        result = PolicyTransform(Policy(always=[Step(name)]))(image)
        assert (result.mode, result.info) == ("RGB", image.info)
        assert np.array_equal(result, 255 - pixels if name == "Invert" else pixels[::-1])
        result.load()[0, 0] = (1, 2, 3)
        result.paste(0, (0, 0, *result.size))
        assert np.array_equal(image, pixels)


def test_compiling_leaves_the_garbage_collector_on():
    PolicyTransform(Policy.preset("randaugment"))(photo())
    assert gc.isenabled()


def test_a_policy_compiles_only_what_it_draws_and_a_later_process_nothing(tmp_path, monkeypatch):
    code = """
import torch, augsearch as a
from numba.core import event
with event.install_recorder("numba:compile") as seen:
    assert a.PolicyTransform(a.Policy(always=[a.Step("Invert")]))(torch.zeros(3, 8, 8, dtype=torch.uint8)).min() == 255
print(*sorted({happening.data["dispatcher"].py_func.__name__ for _, happening in seen.buffer}))
"""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first, second = (subprocess.check_output([sys.executable, "-c", code], text=True).split() for _ in range(2))
    assert set(first) & {function.__name__ for function in cpu._FUNCTIONS.values()} == {"solarize"}
    assert not second
