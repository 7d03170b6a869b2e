import json
import os
import shutil
from collections import Counter

import numpy as np
import pytest
from pictures import write_folder
from running import search, settings_of

from augsearch.controllers.model_based import ModelBased
from augsearch.report import sentence
from augsearch.report.effects import doses, effects
from augsearch.spaces.wide import WideSpace

NAMES = ("<img src=x onerror=alert(1)>", "$a_{b$ & {{ 7 * 7 }}", "猫 \"'")


@pytest.fixture
def browser():
    from selenium import webdriver

    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "no-first-run", "disable-background-networking", "disable-component-update"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_stands_alone_in_a_browser_and_names_stay_text(browser, tmp_path):
    photos = write_folder(tmp_path / "photos", names=NAMES)
    (photos / "<script>alert(2)<.txt").touch()
    outcome = search(
        tmp_path / "it's <b>",
        "data=folder",
        f"data.path={photos}",
        "search.trials=56",
        "controller.m=28",
        sizes=["child.epochs=2"],
    )
    page = shutil.copy(outcome.run_dir / "report.html", tmp_path / "alone.html")
    browser.set_window_size(420, 900)
    browser.get(page.as_uri())

    def js(code):
        return browser.execute_script(f"return {code}")

    order = ["verdict", "policy", "use", "functions", "classes", "progress", "record"]
    assert js("[...document.querySelectorAll('section')].map(s => s.id)") == order
    assert js("document.querySelector('h1').textContent") == outcome.summary["sentence"]
    assert js("[...document.images].map(i => i.naturalWidth > 0 && i.src.startsWith('data:'))") == [True] * 6
    assert js("document.querySelectorAll('script, b').length") == 0
    assert all(name in js("document.body.textContent") for name in (*NAMES, "<script>alert(2)<.txt"))
    assert js("performance.getEntriesByType('resource').length") == 0
    assert js("document.documentElement.scrollWidth <= window.innerWidth")
    assert browser.get_log("browser") == []
    scope = {}
    exec(js("document.querySelector('#use pre').textContent"), scope)
    assert scope["transform"].policy == outcome.policy


def test_planted_effects_are_recovered_with_honest_intervals():
    generator = np.random.default_rng(0)
    table = generator.random((200, 3)) * (generator.random((200, 3)) < 0.5)
    rewards = 0.8 + table @ [0.04, -0.1, 0] + 0.005 * generator.standard_normal(200)
    found = effects([Counter(dict(zip("abc", row, strict=True))) for row in table], rewards.tolist())
    assert list(found) == ["a", "c", "b"]
    for name, slope, column in zip("abc", (0.04, -0.1, 0), table.T, strict=True):
        low, high = found[name]["interval"]
        assert low < slope * column[column > 0].mean() < high < low + 0.005


def test_a_ruinous_function_that_was_soon_dropped_stands_out_and_hides_no_small_effect():
    generator = np.random.default_rng(0)
    table = np.column_stack([np.arange(128) < 5, generator.random((128, 20))])
    rewards = 0.95 + 0.006 * table[:, 1] + 0.003 * generator.standard_normal(128)
    rewards[:5] -= generator.uniform(0.1, 0.4, 5)
    found = effects([Counter({f"f{n}": dose for n, dose in enumerate(row)}) for row in table], rewards.tolist())
    assert found["f0"]["interval"][1] < -0.1
    assert found["f1"]["interval"][0] > 0


@pytest.mark.parametrize("trials", [16, 64])
def test_effects_hold_their_level_on_trials_that_a_controller_chose(trials):
    real, intervals = {"Shift (always on)": 0.15, "VerticalFlip (always on)": -0.15, "Invert": -0.3}, []
    settings = settings_of()
    for seed in range(8):
        space, generator = WideSpace(settings.space, (3, 32, 32)), np.random.default_rng(seed)
        controller = ModelBased(space, settings.controller, seed, **settings.controller.arguments)
        dosed, rewards = [], []
        while len(rewards) < trials:
            choices = controller.ask(16)
            dosed += [doses(space.policy(own).to_dict()) for own in choices]
            means = np.array([sum(slope * dose[name] for name, slope in real.items()) for dose in dosed[-16:]])
            rewards += list(0.9 + means + generator.standard_normal(16) * (0.005 + 0.2 * np.maximum(-means, 0)))
            controller.tell(choices, np.array(rewards[-16:]))
        intervals += [effect["interval"] for name, effect in effects(dosed, rewards).items() if name not in real]
    wrong = sum(low > 0 or high < 0 for low, high in intervals)
    print(f"{trials} trials: {wrong} of {len(intervals)} idle functions are said to act")
    assert wrong <= 0.05 * len(intervals)
    assert len(intervals) > 100 if trials == 64 else not intervals


def test_a_dose_counts_from_a_functions_weakest_setting():
    steps = [{"function": "Posterize", "probability": 0.5, "magnitude": [4, 8]}, {"function": "Mine", "probability": 1}]
    assert doses({"always": steps[1:], "sub_policies": [steps, []]}) == {
        "Posterize": 0.5,
        "Mine": 0.5,
        "Mine (always on)": 1,
    }


def test_none_that_wins_by_being_simplest_is_not_said_to_keep_rules(finished):
    summary = json.loads((finished / "summary.json").read_text())
    summary["policy_source"], summary["verdict"]["against"] = "none", "flip_crop"
    assert "recipe none, which won the play-off" in sentence.of(summary)
