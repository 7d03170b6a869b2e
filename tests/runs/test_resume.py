import errno
import json
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
import yaml
from pictures import write_folder
from running import COMMAND, CPU, SEARCH_ONLY, SHORT, TINY, command, has_lines, lines, results, search, wait_for

import augsearch
from augsearch import InputError, Policy
from augsearch.report.page import write_report
from augsearch.storage.journal import Journal

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved here")


@pytest.mark.parametrize(
    ("number", "journal", "status"),
    [(signal.SIGINT, "trials", 130), (signal.SIGTERM, "retrains", 143), (signal.SIGKILL, "trials", -9)],
)
def test_a_signal_leaves_no_worker_and_loses_nothing(number, journal, status, finished, tmp_path):
    folder = tmp_path / "run"
    arguments = [*COMMAND, "search", *TINY, *SHORT, *CPU, f"hydra.run.dir={folder}"]
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    wait_for(has_lines(folder / f"{journal}.jsonl", 2))
    process.send_signal(signal.SIGSTOP)
    workers = psutil.Process(process.pid).children(recursive=True)
    with pytest.raises(InputError, match="Another process"):
        augsearch.resume(folder)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    message = process.communicate(timeout=5)[1]
    assert process.returncode == status
    assert workers
    assert all(w.status() == psutil.STATUS_ZOMBIE for w in psutil.wait_procs(workers, 3)[1])
    if number != signal.SIGKILL:
        assert f"augsearch resume {folder}" in message
        assert "Traceback" not in message
        assert Policy.load(folder / "best_so_far.json").sub_policies
        assert not (folder / "policy.json").exists()

    before = lines(folder / "trials.jsonl")
    augsearch.resume(folder, overrides=["executor=inline"])
    assert results(folder) == results(finished)
    assert all(trial in lines(folder / "trials.jsonl") for trial in before), "none was trained again"


@pytest.mark.parametrize("appends", [0, 3, 6, 20, 34])
def test_a_full_disk_in_any_stage(appends, finished, tmp_path, monkeypatch):
    append, left = Journal.append, iter(range(appends))

    def until_full(journal, *records):
        if next(left, None) is not None:
            return append(journal, *records)
        with journal.path.open("a") as file:
            file.write(json.dumps(records[0])[:25])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Journal, "append", until_full)
        search(tmp_path)
    assert "unfinished" in write_report(tmp_path).read_text()
    augsearch.resume(tmp_path)
    assert results(tmp_path) == results(finished)
    assert len(lines(tmp_path / "retrains.jsonl")) == len(lines(finished / "retrains.jsonl"))


@pytest.mark.parametrize("name", ["trials.jsonl", "rounds.jsonl", "retrains.jsonl", "controller.safetensors"])
def test_a_torn_end_is_done_again(name, copy, finished):
    (copy / name).write_bytes((copy / name).read_bytes()[:-40])
    if name != "trials.jsonl":
        (copy / "summary.json").unlink()
    augsearch.resume(copy)
    assert results(copy) == results(finished)


@pytest.mark.parametrize(
    "change", [lambda text: text.replace('"reward": 0', '"reward": 1', 1), lambda text: "junk\n" + text]
)
def test_a_damaged_journal_is_refused_and_left_alone(change, copy):
    damaged = change((copy / "trials.jsonl").read_text())
    (copy / "trials.jsonl").write_text(damaged)
    with pytest.raises(InputError, match=r"trials\.jsonl is damaged at line 1"):
        augsearch.resume(copy, overrides=["search.trials=9"])
    assert (copy / "trials.jsonl").read_text() == damaged
    assert (copy / "summary.json").exists()


@pytest.mark.parametrize("overlap", [0, 2])
def test_an_extension_equals_the_longer_run_and_keeps_the_earlier_verdict(overlap, tmp_path):
    short, long = (search(tmp_path / f"{n}", f"search.trials={n}", f"search.overlap={overlap}") for n in (10, 19))
    config = (short.run_dir / "config.yaml").read_bytes()
    extended = augsearch.resume(short.run_dir, overrides=["search.trials=19"])
    assert results(short.run_dir) == results(long.run_dir)
    history = short.run_dir / "history" / "10-trials"
    assert Policy.load(history / "policy.json") == short.policy
    assert json.loads((history / "summary.json").read_text()) == short.summary
    assert (short.verdict["test_consulted"], extended.verdict["test_consulted"]) == (1, 2)
    assert augsearch.resume(short.run_dir).summary == extended.summary
    assert (short.run_dir / "config.yaml").read_bytes() == config


@pytest.mark.parametrize(("override", "cause"), [("search.trials=4", "only grow"), ("child.lr=0.1", "cannot change")])
def test_settings_that_would_change_the_run_are_refused(override, cause, copy):
    with pytest.raises(InputError, match=cause):
        augsearch.resume(copy, overrides=[override])


def test_moved_data_is_accepted_and_changed_data_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "photos")
    run = search("run", "data=folder", "data.path=photos", *SEARCH_ONLY, sizes=["child.epochs=1"]).run_dir
    monkeypatch.chdir(tmp_path.parent)
    augsearch.resume(run)
    moved = (tmp_path / "photos").rename(tmp_path / "elsewhere")
    augsearch.resume(run, overrides=[f"data.path={moved}"])
    write_folder(moved, 1, seed=9)
    with pytest.raises(InputError, match="data has changed"):
        augsearch.resume(run)


def test_a_requeued_job_continues_only_its_own_run(copy, finished):
    search(copy, "search.resume=true")
    assert lines(copy / "trials.jsonl") == lines(finished / "trials.jsonl")
    with pytest.raises(InputError, match="holds a run with seed=0"):
        search(copy, "search.resume=true", "seed=1")


def test_a_policy_and_a_run_of_format_1_open_whole(tmp_path):
    policy = Policy.load(FIXTURES / "policy.json")
    assert policy.to_dict() == json.loads((FIXTURES / "policy.json").read_text())
    folder = shutil.copytree(FIXTURES / "run", tmp_path / "run")
    trials, summary = lines(folder / "trials.jsonl"), json.loads((folder / "summary.json").read_text())
    command("report", folder)
    assert "best fixed recipe" in (folder / "report.html").read_text()
    assert augsearch.resume(folder).summary == summary
    assert augsearch.resume(folder, overrides=["search.trials=10"]).summary["trials"] == 10
    assert lines(folder / "trials.jsonl")[: len(trials)] == trials


def test_a_table_of_format_1_is_read_as_it_was_then(tmp_path):
    """It ignored `fold`, took `category` over `target`, and made a class of NA."""
    paths = sorted(write_folder(tmp_path / "images", names=("NA", "bee", "cat")).rglob("*.png"))
    rows = [f"{path.relative_to(tmp_path)};{path.parent.name};{n % 2};{n % 5}" for n, path in enumerate(paths)]
    (tmp_path / "t.csv").write_text("\n".join(["Insects", "File Name;category;target;fold", *rows]))
    then = ["data.columns.label=category", "data.columns.split=none", "data.missing_labels=keep"]
    sizes = ["data=csv", f"data.path={tmp_path / 't.csv'}", *then, "child.epochs=2", "child.batch_size=32"]
    later = "space.exclude=[ResizedCrop,LowResolution,ChannelGain,ChannelOffset,EraseNoise]"
    run = search(tmp_path / "run", *SEARCH_ONLY, later, sizes=sizes).run_dir
    config = yaml.safe_load((FIXTURES / "run" / "config.yaml").read_text())
    config["data"] |= {"source": "csv", "path": str(tmp_path / "t.csv")}
    config["controller"]["hidden"] = 64
    (run / "config.yaml").write_text(yaml.safe_dump(config))
    splits = (run / "splits.json").read_text()
    assert augsearch.resume(run, overrides=["search.trials=9"]).summary["data"]["classes"] == ["NA", "bee", "cat"]
    assert (run / "splits.json").read_text() == splits
