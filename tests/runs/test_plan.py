"""The plan, the budget and stand-ins. Sizes are tested on made-up costs, so that a busy machine changes nothing."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from running import CPU, SEARCH_ONLY, TINY, command, lines, results, search
from torch import nn

import augsearch
from augsearch import InputError
from augsearch.config.durations import to_seconds
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.stages import planning
from augsearch.stages.check import rank_correlation
from augsearch.stages.costs import Cost

SIDE_32 = ["data.image_size=32", "child.epochs=4"]


def any_size(num_classes):
    return nn.Sequential(nn.Conv2d(1, 8, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(72, 10))


def one_size(num_classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(32 * 32, num_classes))


@pytest.fixture
def costing(monkeypatch):
    """Makes a child of 32 px cost so many seconds, and a smaller or shorter one less."""

    def set_cost(seconds):
        def measure(work, _):
            step = seconds / 8 * (work.train.images.shape[2] / 32) ** 2
            return Cost(0, step, work.child.batch_size * work.train.images[0, 0].size, 10**9, 0)

        monkeypatch.setattr(planning, "measure", measure)

    return set_cost


def planned(folder, *overrides, model=any_size):
    fixed = ["executor=inline", *CPU, *TINY, *SIDE_32, "data.val_size=10", "data.test_size=10", "search.dry_run=true"]
    return augsearch.search(model=model, overrides=[*fixed, f"hydra.run.dir={folder}", *overrides]).summary["plan"]


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("30m", 1800), ("2H", 7200), ("1h 30min", 5400), ("1.5h", 5400)]
)
def test_a_budget_is_read_as_people_type_it(text, seconds):
    assert to_seconds("search.budget", text) == seconds


@pytest.mark.parametrize("text", ["90", "-5m", "soon", "2 weeks", "1:30"])
def test_a_budget_without_a_clear_unit_is_refused(text):
    with pytest.raises(InputError, match="with its unit"):
        to_seconds("search.budget", text)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=14, unique=True))
def test_rank_correlation_goes_by_order_alone(values):
    assert rank_correlation(values, [value**3 for value in values]) == pytest.approx(1)
    assert rank_correlation(values, [-value for value in values]) == pytest.approx(-1)
    assert rank_correlation(values, [1.0] * len(values)) == 0


def test_a_dry_run_prints_the_plan_and_leaves_nothing(tmp_path):
    printed = command("search", *CPU, *TINY, "search.dry_run=true", f"hydra.run.dir={tmp_path / 'run'}").stdout
    assert all(word in printed for word in ("Plan:", " GB", "96 children", "play-off", "verdict"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("budget", ["5m", "10m", "30m", "2h", "2d"])
def test_a_plan_fits_its_budget_and_uses_most_of_it(tmp_path, costing, budget):
    costing(10)
    plan, seconds = planned(tmp_path, f"search.budget={budget}"), to_seconds("", budget)
    assert plan["estimate"]["seconds"] <= seconds
    assert plan["estimate"]["seconds"] > 0.7 * seconds or plan["trials"] == 1024
    assert plan["verdict_seeds"] >= 2 and "none" in plan["recipes"]


def test_too_short_a_budget_is_told_one_that_would_do(tmp_path, costing):
    costing(100)
    with pytest.raises(InputError, match=r"too short: the least plan takes about (\d+) min") as refusal:
        planned(tmp_path, "search.budget=5m")
    least = int(str(refusal.value).partition("about ")[2].split()[0])
    assert planned(tmp_path, f"search.budget={least}m")["trials"] >= 4


def test_sizes_that_the_user_set_stay(tmp_path, costing):
    costing(10)
    plan = planned(tmp_path, "search.budget=20m", "search.trials=24", "verdict.seeds=7")
    assert (plan["children"]["search"], plan["verdict_seeds"]) == (24, 7)
    with pytest.raises(InputError, match=r"with your search\.trials"):
        planned(tmp_path, "search.budget=20m", "search.trials=5000")


def test_only_a_dear_child_gets_a_stand_in_and_a_budget_unasked(tmp_path, costing):
    costing(1)
    plan = planned(tmp_path)
    assert (plan["stand_ins"], plan["budget"], plan["trials"]) == ([], None, 96)
    costing(60)
    plan = planned(tmp_path)
    estimate = plan["estimate"]
    assert plan["stand_in_trials"]["shrunk"] > plan["trials"]
    assert estimate["seconds"] - estimate["stages"]["verdict"] <= 44 * estimate["training"]
    assert planned(tmp_path, "proxy=none")["stand_ins"] == []


def test_a_run_of_days_is_never_begun_unasked(tmp_path, costing):
    costing(5 * 3600)
    with pytest.raises(InputError, match=r"needs a search\.budget"):
        planned(tmp_path)
    assert planned(tmp_path, "search.budget=7d")["trials"] >= 4


def test_a_net_of_one_size_keeps_that_size(tmp_path):
    (stand_in,) = planned(tmp_path, "proxy=shrunk", model=one_size)["stand_ins"]
    assert (stand_in["height"], stand_in["epochs"]) == (32, 1)


class Noting(nn.Module):
    sides = set()  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.net = any_size(10)

    def forward(self, images):
        Noting.sides.add(images.shape[2])
        return self.net(images)


def test_only_the_search_trains_the_stand_in(tmp_path):
    overrides = [*SIDE_32, "proxy=shrunk", "proxy.least_agreement=-1"]
    summary = search(tmp_path, *overrides, model=Noting).summary
    (stand_in,) = summary["proxy"]["stand_ins"]
    assert (summary["proxy"]["used"], stand_in["height"], stand_in["epochs"]) == ("shrunk", 16, 2)
    seeds = {entry["name"]: entry["seeds"] for entry in summary["playoff"]}
    assert {"gentle 1", "gentle 2", "gentle 3"} <= set(seeds)
    assert sum(seeds[name] == 2 for name in FIXED_RECIPES) == seeds["none"] == 2  # it and the best of the others
    assert "32x32, trained for 4 epochs" in summary["sentence"]
    assert "rank correlation with the real child" in (tmp_path / "report.html").read_text()

    def sides_trained_again(journal, unwanted):
        kept = [line for line in (tmp_path / journal).read_text().splitlines(True) if not unwanted(json.loads(line))]
        (tmp_path / journal).write_text("".join(kept))
        (tmp_path / "summary.json").unlink()
        augsearch.resume(tmp_path, model=Noting)
        return Noting.sides

    before = results(tmp_path)
    Noting.sides = set()
    assert sides_trained_again("retrains.jsonl", lambda line: not line["stage"].startswith("check")) == {32}
    assert 16 in sides_trained_again("trials.jsonl", lambda line: line["id"] == 7)
    assert results(tmp_path) == before


def test_a_stand_in_that_disagrees_gives_way_and_the_stored_plan_outlasts_a_change_of_speed(tmp_path, costing):
    costing(10)
    overrides = ["executor=inline", *CPU, *TINY, *SIDE_32, "search.budget=9m", "proxy.least_agreement=1"]
    overrides += ["search.resume=true", f"hydra.run.dir={tmp_path}"]
    plan = augsearch.search(model=any_size, overrides=[*overrides, "search.dry_run=true"]).summary["plan"]
    summary = augsearch.search(model=any_size, overrides=overrides).summary
    assert summary["proxy"]["used"] is None
    assert (
        len(lines(tmp_path / "trials.jsonl")) == summary["trials"] == plan["trials"] < plan["stand_in_trials"]["shrunk"]
    )
    assert len(lines(tmp_path / "retrains.jsonl")) <= sum(plan["children"].values()) - plan["children"]["search"]

    before = results(tmp_path)
    (tmp_path / "summary.json").unlink()
    costing(0.1)
    augsearch.search(model=any_size, overrides=overrides)
    assert results(tmp_path) == before
    assert augsearch.resume(tmp_path, model=any_size, overrides=["search.trials=20"]).summary["trials"] == 20


def test_when_nothing_helps_the_sentence_says_so(tmp_path):
    # The class is one corner pixel of noisy images, which any warp moves and any other step blurs.
    generator = np.random.default_rng(0)
    labels = np.arange(400) % 2
    images = generator.integers(120, 136, (400, 8, 8), np.uint8)
    images[:, 0, 0] = 255 * labels
    overrides = [
        "space=autoaugment",
        "controller=random",
        "child=mlp",
        "data.near_copies=false",
        "search.reward=accuracy",
    ]
    result = search(tmp_path, *overrides, "child.epochs=8", train=(images, labels))
    assert result.policy == augsearch.Policy()
    assert "No augmentation helped" in result.summary["sentence"]


def test_a_real_model_gets_cropped_photos_and_the_report_says_so(tmp_path):
    torch.manual_seed(0)
    for index in range(24):
        (folder := tmp_path / "photos" / str(index % 2)).mkdir(parents=True, exist_ok=True)
        pixels = torch.randint(100, 256, (16, 48), dtype=torch.uint8).numpy()
        pixels[:, :12] = pixels[:, -12:] = 0  # margins that a central square leaves out
        Image.fromarray(pixels.T if index % 4 < 2 else pixels).save(folder / f"{index}.png")
    data = ["data=folder", f"data.path={tmp_path / 'photos'}", "data.image_size=16", "child.epochs=1"]

    def darkest(run):
        return np.load(run.run_dir / "sample.npz")["images"].min()

    small = search(tmp_path / "small", *data, *SEARCH_ONLY, "search.trials=1", sizes=[])
    assert darkest(small) == 0 and "squeezed" in (small.run_dir / "report.html").read_text()
    overrides = ["executor=inline", *CPU, "verdict.seeds=1", f"hydra.run.dir={tmp_path / 'real'}"]
    real = augsearch.evaluate(
        small.run_dir, model=lambda: nn.Sequential(any_size(2), nn.Linear(10, 2)), overrides=overrides
    )
    assert darkest(real) >= 100 and "centre-cropped" in (real.run_dir / "report.html").read_text()
