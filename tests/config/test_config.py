import dataclasses
import subprocess
import sys
from importlib import resources

import pytest
import yaml
from running import command, settings_of

from augsearch import InputError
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
    defaults = ("=mnist_sample", "=convnet", "=gru", "=wide", "=default", "=local", "=auto", "s=none", "logger=none")
    assert (settings_of(option) == settings_of()) == option.endswith(defaults)


def test_the_experiments_pin_their_methods():
    reference = settings_of("+experiment=mnist_lenet")
    controller, child = reference.controller, reference.child
    assert (controller._target_.rpartition(".")[2], controller.m, controller.warm_start) == ("Reinforce", 8, False)
    pinned = {"alpha": 0.2, "baseline": 0.88, "baseline_decay": 0.7, "optimizer": "sgd", "lr": 0.01, "normalize": False}
    assert controller.arguments.items() >= pinned.items()
    assert (child._target_, reference.search.reward) == ("augsearch.child.nets.lenet", "accuracy")
    assert reference.space._target_ == settings_of("space=autoaugment").space._target_
    spelt = yaml.safe_load((resources.files("augsearch.conf") / "experiment" / "mnist_lenet.yaml").read_text())
    assert spelt["child"].keys() >= {"optimizer", "lr", "momentum", "weight_decay", "schedule", "warmup"}
    svhn = settings_of("+experiment=reduced_svhn")
    assert (svhn.data.reader["name"], svhn.data.train_size, svhn.child.epochs) == ("svhn", 1000, 120)
    assert svhn.controller.arguments.items() >= {"cell": "lstm", "hidden": 100, "lr": 0.00035}.items()
    assert (svhn.space.fixed, list(svhn.space.fixed_after), svhn.search.winner) == ({}, ["Cutout"], "joined")


def test_an_experiment_takes_another_controller():
    assert settings_of("+experiment=mnist_lenet", "controller=random").controller.m == 8


@pytest.mark.parametrize("group", ["data", "child"])
def test_naming_a_class_implies_the_custom_option(group):
    assert settings_of(f"{group}._target_=mine.Own") == settings_of(f"{group}=custom", f"{group}._target_=mine.Own")


def test_settings_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings_of().child.epochs = 3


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
        ("search.trials=many", "search.trials must be a whole number"),
        ("child.optimizer=adamm", "Did you mean 'adam"),
        ("search.trials", "key=value"),
        ("child.name=a(b", "write 'child.name=\"a\\(b\"'"),
        ("seed=0,1", "-m"),
        ("~seed", "seed"),
        ("seed=${nowhere}", "nowhere"),
        ("data.path=photos", "data.path cannot act.*data=folder"),
        ("controller.baseline=0.5", "cannot act.*controller=gru_reinforce"),
        ("+controller.population=5", "controller=evolution"),
        ("executor.address=auto", "executor=ray"),
        ("executor=inline executor.workers=2", "one process"),
        ("child.name=resnet18", "child=timm"),
        ("data=csv data.columns.lable=x", "data.columns.label"),
        ("child=custom +child.width=3", "child.args.width"),
        ("trainer.max_epochs=3", "child.epochs"),
        ("+trainer.devices=2", "executor.workers"),
        ("search.monitor=val_loss", "search.mode"),
        ("search.mode=min", "without search.monitor"),
        ("search.monitor=val_loss search.mode=min search.reward=f1", "takes its place"),
        ("verdict.seeds=0 verdict.keep_weights=true", "verdict.seeds=0"),
        ("controller.passes=1 controller.clip=0.1", "never clipped"),
        ("child.schedule._target_=a.B child.warmup=0.3", "child.warmup cannot act"),
        ("callbacks.stop.patience=3", "callbacks.stop needs a _target_"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_valid_name(override, cause):
    with pytest.raises(InputError, match=cause) as caught:
        settings_of(*override.split())
    assert len(str(caught.value)) < 250


def test_open_mappings_take_any_key():
    overrides = [
        "space.caps={Rotate:10}",
        "+space.caps.Zoom=0.1",
        "space.fixed={Shift:{magnitude:0.1}}",
        "child=custom",
        "+child.args.width=3",
    ]
    settings = settings_of(*overrides)
    assert (settings.space.caps, settings.child.args) == ({"Rotate": 10, "Zoom": 0.1}, {"width": 3})
    assert settings.space.fixed == {"Shift": {"magnitude": 0.1}}


@pytest.mark.parametrize("name", ["my photos", "фото 写真", "a,b", "x=(1) [2]", "it's", "2024", "back\\", "${x}"])
def test_a_path_works_as_typed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    assert settings_of("data=folder", f"data.path={name}").data.path == name


def test_a_comma_in_a_swept_path_is_ambiguous_only_if_that_path_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse(for_hydra(["data.path=é 1,é 2"], sweeping=True)[0]).is_sweep_override()
    (tmp_path / "a,b").mkdir()
    with pytest.raises(InputError, match=r"""write 'data\.path="a,b"'"""):
        for_hydra(["data.path=a,b"], sweeping=True)


def test_the_command_shows_help_and_configs(tmp_path):
    assert "resume" in command("--help").stdout
    assert "controller: bandit, evolution, gru" in command("search", "--help").stdout
    shown = yaml.safe_load(command("search", "child=lenet", "--cfg", "job", "controller.alpha=0.5").stdout)
    assert (shown["child"]["_target_"], shown["controller"]["alpha"]) == ("augsearch.child.nets.lenet", 0.5)
    (tmp_path / "my conf" / "experiment").mkdir(parents=True)
    (tmp_path / "my conf" / "experiment" / "mine.yaml").write_text("# @package _global_\nseed: 7\n")
    (tmp_path / "my conf" / "controller").mkdir()
    (tmp_path / "my conf" / "controller" / "own.yaml").write_text("_target_: mine.Own\nrate: 0.5\n")
    shown = yaml.safe_load(command("search", "-cd", tmp_path / "my conf", "controller=own", "--cfg", "job").stdout)
    assert shown["controller"] == {"m": 16, "warm_start": True, "_target_": "mine.Own", "rate": 0.5}
    assert "seed: 7" in command("search", "-cd", tmp_path / "my conf", "+experiment=mine", "--cfg", "job").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["serach"],
        ["search", "+child.epocs=1"],
        ["search", "-m", "search.trials=1,0"],
        ["search", "-m", "controller=gru,random", "controller.lr=0.1"],
        ["search", "data=folder", "data.path=nowhere"],
        ["search", "trainer.gradient_clip=1"],
        ["evaluate", "policy=crop", "space.fill=128"],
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
