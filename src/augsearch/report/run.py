"""What the report shows of one run, finished or not. It reads the folder alone, and runs no user code."""

import shlex
from collections import Counter
from typing import Any

import numpy as np

from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.report import charts, console
from augsearch.report.effects import doses, effects
from augsearch.storage.folder import RunFolder

_CLASSES_CHARTED = 30


def _unfinished_policy(folder: RunFolder, best: dict[str, Any] | None) -> dict[str, Any]:
    from augsearch.augment.gallery import gallery  # only here, since it loads torch

    if best is None:
        return {"words": "No trial has finished yet."}
    try:
        policy = Policy.from_dict(best["policy"])
    except InputError:
        return {"words": "It uses your own functions, so it is shown once the run has finished."}
    with np.load(folder / "sample.npz", allow_pickle=False) as sample:
        return {"words": str(policy), "gallery": charts.picture(gallery(policy, sample["images"]))}


def _verdict(verdict: dict[str, Any]) -> dict[str, Any]:
    if "against" not in verdict:
        return {}
    label = f"the policy's gain in test {verdict['metric'].replace('_', ' ')}, in points, with 95% intervals"
    classes = sorted(verdict["per_class"].items(), key=lambda item: -item[1]["difference"])
    ends = _CLASSES_CHARTED // 2
    charted = classes if len(classes) <= _CLASSES_CHARTED else classes[:ends] + classes[-ends:]
    return {
        "verdict_chart": charts.intervals({f"over {name}": gain for name, gain in verdict["gains"].items()}, label),
        "class_chart": charts.intervals(dict(charted), f"gain over {verdict['against']}, in points"),
        "classes": classes,
    }


def contents(folder: RunFolder) -> dict[str, Any]:
    run = folder.read("run.json")
    summary = folder.read("summary.json") if (folder / "summary.json").exists() else None
    rewards: dict[int, float] = {}
    dosed, best, failures = [], None, Counter[str]()
    for record in folder.trials:
        if record["reward"] is None:
            failures[record["error"]] += 1
            continue
        rewards[record["id"]] = record["reward"]
        dosed.append(doses(record["policy"]))
        best = record if best is None or record["reward"] > best["reward"] else best
    page: dict[str, Any] = {
        "run": run,
        "summary": summary,
        "failures": failures,
        "trials": len(rewards),
        "config": (folder / "config.yaml").read_text("utf-8"),
        "folder": shlex.quote(str(folder.path)),
        "policy_file": str(folder / "policy.json"),
        "quoted_policy_file": shlex.quote(str(folder / "policy.json")),
    }
    if summary:
        with np.load(folder / "gallery.npz", allow_pickle=False) as stored:
            page |= {"words": summary["policy_words"], "gallery": charts.picture(stored["picture"])}
        page |= _verdict(summary.get("verdict", {})) | {"cautions": console.cautions(summary)}
    else:
        page |= _unfinished_policy(folder, best)
    if found := effects(dosed, list(rewards.values())):
        page["effects_chart"] = charts.intervals(found, "change in reward, in points, with 95% intervals")
    if rewards:
        page["progress_chart"] = charts.progress(
            {"best so far": (sorted(rewards), [rewards[i] for i in sorted(rewards)])}
        )
    if rounds := [(record["start"], record["probability"]) for record in folder.rounds]:
        shares = {name: [probability[name] for _, probability in rounds] for name in rounds[0][1]}
        page["preferences_chart"] = charts.preferences([start for start, _ in rounds], shares)
    return page
