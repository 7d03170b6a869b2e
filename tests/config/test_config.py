import subprocess
import sys
from importlib import resources

import pytest
import yaml
from running import command

from augsearch import InputError
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra, parse

OPTIONS = [
    f"{'+' * (group.name == 'experiment')}{group.name}={file.name.removesuffix('.yaml')}"
    for group in resources.files("augsearch.conf").iterdir()
    if group.is_dir()
    for file in group.iterdir()
    if file.name.endswith(".yaml")
]


@pytest.mark.parametrize("option", sorted(OPTIONS))
def test_every_option_composes_and_changes_something(option):
    defaults = ("=mnist_sample", "=convnet", "=gru", "=wide", "=default", "=local")
    assert (compose([option])[0] == compose([])[0]) == option.endswith(defaults)


def test_the_experiments_pin_their_methods():
    reference = compose(["+experiment=mnist_lenet"])[0]
    controller = reference.controller
    assert (controller.method, controller.alpha, controller.m, controller.baseline) == ("reinforce", 0.2, 8, 0.88)
    assert (controller.optimizer, controller.lr, controller.warm_start) == ("sgd", 0.01, False)
    assert (reference.child.net, reference.space.name, reference.search.reward) == ("lenet", "autoaugment", "accuracy")
    svhn = compose(["+experiment=reduced_svhn"])[0]
    assert (svhn.data.source, svhn.data.train_size, svhn.child.net, svhn.child.epochs) == ("svhn", 1000, "wrn40_2", 120)
    assert (svhn.controller.cell, svhn.controller.hidden, svhn.controller.lr) == ("lstm", 100, 0.00035)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("controller.alhpa=1", "Did you mean 'controller.alpha'"),
        ("+controller.lrr=1", "Did you mean 'controller.lr'"),
        ("++trails=1", "search.trials"),
        ("epochs=3", "'child.epochs' or 'verdict.epochs'"),
        ("+search={trails:3}", "search.trials"),
        ("data=my/photos", "data=folder data.path=my/photos"),
        ("child=lenett", "Did you mean 'lenet'"),
        ("+experiment=mnist", "mnist_lenet"),
        ("controller.alpha=0", "controller.alpha=0.0 is out of range"),
        ("child.lr=nan", "out of range"),
        ("search.trials=many", "search.trials.*Integer"),
        ("child.optimizer=adamm", "Did you mean 'adam"),
        ("search.trials", "key=value"),
        ("child.name=a(b", "write 'child.name=\"a\\(b\"'"),
        ("seed=0,1", "-m"),
        ("~seed", "seed"),
        ("data.path=${nowhere}", "nowhere"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_valid_name(override, cause):
    with pytest.raises(InputError, match=cause) as caught:
        compose([override])
    assert len(str(caught.value)) < 200


def test_open_mappings_take_any_key():
    overrides = [
        "space.caps={Rotate:10}",
        "+space.caps.Zoom=0.1",
        "space.fixed={Shift:{magnitude:0.1}}",
        "+child.args.width=3",
    ]
    settings = compose([for_hydra(override, False) for override in overrides])[0]
    assert (settings.space.caps, settings.child.args) == ({"Rotate": 10, "Zoom": 0.1}, {"width": 3})
    assert settings.space.fixed == {"Shift": {"magnitude": 0.1}}


@pytest.mark.parametrize("name", ["my photos", "фото 写真", "a,b", "x=(1) [2]", "it's", "2024", "back\\", "${x}"])
def test_a_path_works_as_typed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    assert compose([for_hydra(f"data.path={name}", sweeping=False)])[0].data.path == name


def test_a_comma_in_a_swept_path_is_ambiguous_only_if_that_path_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse(for_hydra("data.path=é 1,é 2", sweeping=True)).is_sweep_override()
    (tmp_path / "a,b").mkdir()
    with pytest.raises(InputError, match=r"""write 'data\.path="a,b"'"""):
        for_hydra("data.path=a,b", sweeping=True)


def test_the_command_shows_help_and_configs(tmp_path):
    assert "resume" in command("--help").stdout
    assert "controller: bandit, evolution, gru" in command("search", "--help").stdout
    shown = yaml.safe_load(command("search", "child=lenet", "--cfg", "job", "controller.alpha=0.5").stdout)
    assert (shown["child"]["net"], shown["controller"]["alpha"]) == ("lenet", 0.5)
    (tmp_path / "my conf" / "experiment").mkdir(parents=True)
    (tmp_path / "my conf" / "experiment" / "mine.yaml").write_text("# @package _global_\nseed: 7\n")
    assert "seed: 7" in command("search", "-cd", tmp_path / "my conf", "+experiment=mine", "--cfg", "job").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["serach"],
        ["search", "+child.epocs=1"],
        ["search", "-m", "search.trials=1,0"],
        ["search", "data=folder", "data.path=nowhere"],
        ["search", "space.exclude=[Rotat]"],
        ["evaluate"],
        ["evaluate", "policy=randaugmnet"],
        ["resume", "."],
        ["report", "."],
        ["export", "missing.json", "--to", "kornia", "-o", "x.py"],
    ],
    ids=" ".join,
)
def test_bad_input_exits_2_in_one_line_and_leaves_no_run(arguments, tmp_path):
    assert command(*arguments, cwd=tmp_path, status=2).stderr.count("\n") == 1
    assert not list(tmp_path.glob("outputs/*"))


def test_a_config_error_is_told_without_loading_torch():
    code = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules))\n"
    code += "from augsearch.cli import main; sys.argv[1:] = ['search', 'seed=-1']; main()"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
