"""The user's own data, nets and functions."""

import subprocess
import sys
import tarfile

import numpy as np
import pytest
from pictures import blobs, write_folder
from running import CPU, SEARCH_ONLY, SHORT, command, lines, search
from torch import nn

import augsearch
from augsearch import InputError

QUICK = ["child.epochs=2"]
OWN_CODE = """
import torch
from torch import nn
from torchvision.datasets import ImageFolder

class Net(nn.Module):
    def __init__(self, num_classes, in_channels, width):
        super().__init__()
        self.conv, self.head = nn.Conv2d(in_channels, width, 3), nn.Linear(width * 100, num_classes)

    def forward(self, x):
        return self.head(self.conv(x).relu().view(len(x), -1))

def roll(image, pixels):
    return image.roll(int(pixels), 1)

def insects(root):
    return ImageFolder(root)
"""
OWN_OVERRIDES = [
    *("data=custom", "data._target_=mine.insects", "+data.args.root=photos"),
    *("child=custom", "child._target_=mine.Net", "+child.args.width=4", *QUICK, *SHORT, *CPU, *SEARCH_ONLY),
    *("space.functions={Roll:{_target_:mine.roll,magnitudes:[0,5]}}", "search.trials=20", "hydra.run.dir=run"),
]


def test_code_in_the_working_directory_reaches_workers_and_is_watched_on_resume(tmp_path):
    write_folder(tmp_path / "photos")
    (tmp_path / "mine.py").write_text(OWN_CODE)
    command("search", *OWN_OVERRIDES, cwd=tmp_path)
    trials = lines(tmp_path / "run" / "trials.jsonl")
    assert {trial["status"] for trial in trials} == {"ok"}
    assert any("Roll" in str(trial["policy"]) for trial in trials)

    for change, cause in ((("relu()", "tanh()"), "net has changed"), (("), 1)", "), 2)"), "function Roll has changed")):
        (tmp_path / "mine.py").write_text(OWN_CODE.replace(*change) + "# longer, so that Python compiles it again")
        assert cause in command("resume", tmp_path / "run", status=2).stderr
    (tmp_path / "mine.py").unlink()
    command("report", tmp_path / "run")


SCRIPT = """
import numpy as np, torch, augsearch

class Net(torch.nn.Sequential):
    def __init__(self, num_classes):
        super().__init__(torch.nn.Flatten(), torch.nn.Dropout(0.1), torch.nn.Linear(64, num_classes))

augsearch.register_op("Dim", lambda image, by: (image * (1 - by * torch.rand(()))).byte(), (0, 0.5))
data = np.random.default_rng(0).integers(256, size=(60, 8, 8), dtype="u1"), np.arange(60) % 2
small = ["search.trials=4", "search.finalists=0", "verdict.seeds=0", "child.epochs=1", "executor.workers=1"]
small.append("space.fixed={Dim:{magnitude:0.5}}")
threads, state = torch.get_num_threads(), torch.get_rng_state()
first, second = (augsearch.search(data, model=Net, overrides=small) for _ in range(2))
assert first.policy == second.policy and first.summary == second.summary and first.run_dir != second.run_dir
assert threads == torch.get_num_threads() and torch.equal(state, torch.get_rng_state())
print("ran once")
"""


def test_twice_in_a_script_without_a_guard_or_a_file(tmp_path):
    """From standard input, where classes have no module to import from, as in a notebook."""
    done = subprocess.run([sys.executable, "-"], input=SCRIPT, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.count("ran once") == 1, done.stderr


def linear(num_classes, shape):
    return nn.Sequential(nn.Flatten(), nn.Linear(np.prod(shape), num_classes))


def test_python_objects_are_searched_evaluated_and_resumed(tmp_path):
    images, labels = blobs()
    given = {"train": (np.tile(images, 2).astype("u2") * 16, labels), "model": linear}
    found = search(tmp_path / "run", *SEARCH_ONLY, sizes=QUICK, **given)
    assert found.summary["data"]["shape"] == [6, 12, 12]
    assert (found.policy.scale.low, found.policy.scale.high) == (0, 227 * 16)
    overrides = ["executor=inline", "child.epochs=20", "verdict.seeds=2", f"hydra.run.dir={tmp_path / 'test'}"]
    assert min(augsearch.evaluate(found.policy, overrides=overrides, **given).verdict["test_accuracy"]["policy"]) > 0.9
    with pytest.raises(InputError, match="data came from Python"):
        augsearch.resume(found.run_dir)
    assert augsearch.resume(found.run_dir, overrides=["search.trials=10"], **given).summary["trials"] == 10


SHARED = linear(3, (3, 12, 12))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: linear(10, (3, 12, 12)), r"gives \(2, 10\).*need \(2, 3\)"),
        (lambda: nn.Conv2d(1, 3, 3), r"batch is \(2, 3, 12, 12\).*\(3, 1, 3, 3\)"),
        (lambda width: None, "cannot be built.*width"),
        (lambda: SHARED, "same weights"),
        (SHARED, "not a net itself"),
    ],
)
def test_a_net_that_does_not_fit_fails_before_the_search(model, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        search(tmp_path / "run", sizes=QUICK, train=blobs(), model=model)
    assert not (tmp_path / "run").exists()


def test_a_broken_function_fails_before_the_search(tmp_path):
    augsearch.register_op("Broken", lambda image, _: image.no_such_method())
    with pytest.raises(InputError, match="'Broken' fails on an image"):
        search(tmp_path, sizes=QUICK, train=blobs())


def test_timm_from_scratch(tmp_path):
    overrides = ["child=timm", "child.name=test_resnet", "child.pretrained=false", "search.trials=2", *SEARCH_ONLY]
    assert search(tmp_path / "run", *overrides, sizes=QUICK, train=blobs()).summary["data"]["shape"] == [3, 12, 12]
    with pytest.raises(InputError, match="Did you mean 'resnet18"):
        search(tmp_path / "other", "child=timm", "child.name=resnet-18")


def test_pretrained_weights_get_their_own_size_and_normalisation(real_data, tmp_path):
    with tarfile.open(real_data / "flowers-120.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    overrides = ["data=folder", f"data.path={tmp_path / 'flowers'}", "child=timm", "child.name=timm/resnet18.a1_in1k"]
    overrides += ["child.epochs=4", "child.batch_size=12", "verdict.seeds=1", "executor=inline"]
    try:
        outcome = augsearch.evaluate("flip_crop", overrides=[*overrides, f"hydra.run.dir={tmp_path / 'run'}"])
    except InputError as error:
        if "Cannot load the weights" in str(error):
            pytest.skip("the model hub is out of reach")
        raise
    assert outcome.summary["data"]["shape"] == [3, 224, 224]
    assert "0.485" in (outcome.run_dir / "run.json").read_text()
    assert outcome.verdict["test_accuracy"]["policy"][0] > 0.6


OWN_PARTS = """
from augsearch.controllers.base import Controller, draw
from augsearch.spaces.space import Space

class Only(Controller):
    def __init__(self, *given, option):
        super().__init__(*given)
        self.option = option

    def sample(self, count, generator):
        choices = draw(self.prior, count, generator)
        choices[..., 0] = self.option
        return choices

class Few(Space):
    def __init__(self, settings, shape, names):
        self.candidates = names
        super().__init__(settings, shape)

def dim(image, by):
    return (image * (1 - by)).byte()
"""


@pytest.fixture
def parts(tmp_path, monkeypatch):
    (tmp_path / "parts.py").write_text(OWN_PARTS)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_users_controller_and_space_take_their_own_settings(parts, tmp_path):
    own = ["controller._target_=parts.Only", "space._target_=parts.Few", "+space.names=[Rotate,Invert]", *SEARCH_ONLY]
    outcome = search(tmp_path / "run", *own, "controller.option=1")
    assert {step.function for step in outcome.policy.steps()} == {"Invert"}
    assert augsearch.resume(outcome.run_dir, overrides=["search.trials=9"]).summary["trials"] == 9
    with pytest.raises(InputError, match=r"Did you mean 'controller\.option'"):
        search(tmp_path / "other", *own, "controller.optoin=1")


def test_one_runs_functions_are_not_searched_by_the_next(parts, tmp_path):
    first = search(tmp_path / "first", "space.functions.Dim={_target_:parts.dim,magnitudes:[0,1]}", *SEARCH_ONLY)
    search(tmp_path / "second", *SEARCH_ONLY)
    assert "Dim" in lines(tmp_path / "first" / "rounds.jsonl")[0]["probability"]
    assert "Dim" not in lines(tmp_path / "second" / "rounds.jsonl")[0]["probability"]
    assert augsearch.Policy.load(first.run_dir / "policy.json") == first.policy


def test_a_net_that_channels_last_breaks_trains_without_it(tmp_path):
    overrides = ["child=timm", "child.name=lambda_resnet26t", "child.pretrained=false", "data.image_size=64"]
    sizes = ["child.epochs=1", "child.batch_size=4", "data.train_size=4", "data.val_size=3", "data.test_size=3"]
    outcome = search(tmp_path, *overrides, "search.trials=1", *SEARCH_ONLY, sizes=sizes, train=blobs())
    assert outcome.summary["failed_trials"] == {}
