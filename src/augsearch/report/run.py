"""What the report shows of one run, finished or not. It reads the folder alone, and runs no user code."""

import shlex
from collections import Counter
from typing import Any

from augsearch.config import stored
from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.report import charts, console, sentence
from augsearch.report.effects import doses, effects
from augsearch.report.units import Units
from augsearch.stages.plan import Plan
from augsearch.storage.folder import RunFolder
from augsearch.storage.journal import comparable_reward
from augsearch.storage.migrations import current_summary

_CLASSES_CHARTED = 30


def _unfinished_policy(folder: RunFolder, best: dict[str, Any] | None) -> dict[str, Any]:
    from augsearch.augment.gallery import gallery  # only here, since it loads torch

    if best is None:
        return {"words": "No trial has finished yet."}
    try:
        policy = Policy.from_dict(best["policy"])
    except InputError:
        return {"words": "It uses your own functions, so it is shown once the run has finished."}
    images = folder.read_arrays("sample.npz")["images"]
    return {"words": str(policy), "gallery": charts.picture(gallery(policy, images))}


def _verdict(verdict: dict[str, Any], units: Units) -> dict[str, Any]:
    page: dict[str, Any] = {}
    if gains := {f"over {name}": gain for name, gain in verdict.get("gains", {}).items() if gain["interval"]}:
        page["verdict_chart"] = charts.intervals(gains, f"the policy's gain in test {units.metric}", units.fractions)
    classes = sorted(verdict.get("per_class", {}).items(), key=lambda item: -item[1]["difference"])
    class_units = Units({"metric": verdict.get("class_metric")})
    if known := [(name, gain) for name, gain in classes if gain["interval"]]:
        ends = _CLASSES_CHARTED // 2
        charted = known if len(known) <= _CLASSES_CHARTED else known[:ends] + known[-ends:]
        label = f"gain in {class_units.metric} over {verdict['against']}"
        page["class_chart"] = charts.intervals(dict(charted), label, class_units.fractions)
    return page | {"classes": classes, "class_units": class_units}


def contents(folder: RunFolder) -> dict[str, Any]:
    run = folder.read("run.json")
    summary = current_summary(folder.read("summary.json")) if (folder / "summary.json").exists() else None
    monitor = stored.load(folder.path)["search"]["monitor"]
    metric: dict[str, Any] = {"metric": monitor, "covers": []} if monitor else {"metric": (summary or {}).get("metric")}
    units = Units((summary or {}).get("verdict") or metric)
    rewards: dict[int, float] = {}
    dosed, best, failures = [], None, Counter[str]()
    for record in folder.trials:
        if record["reward"] is None:
            failures[record["error"]] += 1
            continue
        rewards[record["id"]] = comparable_reward(record)
        dosed.append(doses(record["policy"]))
        best = record if best is None or comparable_reward(record) > comparable_reward(best) else best
    page: dict[str, Any] = {
        "run": run,
        "summary": summary,
        "preprocessing": sentence.preprocessing(run["data"]),
        "plan": "plan" in run and console.plan(Plan.from_dict(run["plan"])),
        "units": units,
        "fractions": Units({}),
        "failures": failures,
        "trials": len(rewards),
        "config": (folder / "config.yaml").read_text("utf-8"),
        "folder": shlex.quote(str(folder.path)),
        "quoted_policy_file": shlex.quote(str(folder / "policy.json")),
    }
    if summary:
        picture = folder.read_arrays("gallery.npz")["picture"]
        page |= {"words": summary["policy_words"], "gallery": charts.picture(picture)}
        page["lines_of_code"] = console.lines_of_code(summary, folder.path)
        page["reward_units"] = Units({"covers": []} if units.logged else {})
        page |= _verdict(summary.get("verdict", {}), units) | {"cautions": console.cautions(summary)}
    else:
        page |= _unfinished_policy(folder, best)
    if found := effects(dosed, list(rewards.values())):
        page["effects_chart"] = charts.intervals(found, "change in reward", not units.logged)
    if rewards:
        page["progress_chart"] = charts.progress(sorted(rewards), [rewards[id] for id in sorted(rewards)])
    if rounds := [(record["start"], record["probability"]) for record in folder.rounds]:
        shares = {name: [probability[name] for _, probability in rounds] for name in rounds[0][1]}
        page["preferences_chart"] = charts.preferences([start for start, _ in rounds], shares)
    return page
