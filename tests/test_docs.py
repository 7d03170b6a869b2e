"""Runs the examples of the manual, page by page, with sizes cut down."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import blobs, write_folder
from running import CPU

import augsearch
from augsearch import api
from augsearch.cli import application, command
from augsearch.config.checks import known_keys
from augsearch.config.overrides import for_hydra

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = ["executor=inline", *CPU, "child.epochs=1", "data.train_size=30", "data.val_size=12", "data.test_size=12"]
SHORT = ["search.trials=3", "controller.m=2", "search.finalists=0", "verdict.seeds=0"]


def run_command(line, only_check, capsys):
    arguments = shlex.split(line)[1:]
    if only_check:
        flags = application._flags(arguments[0], arguments[1:])
        return application.check(arguments[0], for_hydra(flags.overrides, flags.multirun), flags)
    if arguments[0] == "resume":
        arguments = [re.sub(r"trials=\d+", "trials=9", argument) for argument in arguments]
    extra = {"search": SMALL + SHORT, "evaluate": [*SMALL, "verdict.seeds=1"]}.get(arguments[0], [])
    extra += ["verdict.seeds=1", "search.playoff_seeds=1"] * ("verdict.rivals" in line)
    capsys.readouterr()
    command._run(arguments + extra)
    assert capsys.readouterr().out, line
    return None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, finished, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["augsearch"])
    photos = write_folder(tmp_path / "photos")
    rows = [f"{path.relative_to(tmp_path)},{path.parent.name}" for path in photos.rglob("*.png")]
    Path("labels.csv").write_text("\n".join(["path,label", *rows]))
    np.savez("scans.npz", images=blobs()[0], labels=blobs()[1])
    shutil.copy(shutil.copytree(finished, tmp_path / "outputs" / "my-run") / "policy.json", tmp_path)

    def small_search(*data, overrides=(), **objects):
        return api.search(*data, overrides=[*overrides, *SMALL, *SHORT, "verdict.seeds=1"], **objects)

    monkeypatch.setattr(augsearch, "search", small_search, raising=False)
    scope = {}
    for note, language, code in re.findall(r"(<!-- checked.*?-->\n)?```(\w+)\n(.*?)```", page.read_text(), re.S):
        if file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, scope)
        elif language == "json":
            Path("example.json").write_text(code)
            assert augsearch.Policy.load("example.json").always
        for line in code.replace("\\\n", "").splitlines():
            if language == "sh" and line.startswith("augsearch "):
                run_command(line, bool(note), capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_keys_exist(page):
    text, keys = page.read_text(), known_keys()
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    for key in re.findall(r"`((?:data|child|trainer|space|controller|search|executor)\.\w+)[`=]", text):
        assert key in (*keys, "controller.safetensors", "data.columns") or key.startswith("trainer.")
