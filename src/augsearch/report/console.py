"""Results as plain text."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from augsearch.child.work import Workload, is_fault
from augsearch.config import options
from augsearch.config.durations import in_words
from augsearch.config.schema.fields import to_mapping
from augsearch.config.schema.run import Settings
from augsearch.data.source import some
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import RECIPES
from augsearch.report import sentence
from augsearch.report.units import Units
from augsearch.request import PYTHON
from augsearch.stages.plan import Plan
from augsearch.storage.migrations import current_summary

Summary = Mapping[str, Any]
# For each default child, an example of what people train in its place.
_REAL_MODELS = {
    "convnet": ["child=timm", "child.name=resnet18.a1_in1k"],
    "unet": ["child=custom", "child._target_=segmentation_models_pytorch.Unet"],
}


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def found(data: Summary, work: Workload) -> str:
    channels, height, width = data["shape"]
    counts = map(sum, zip(*data["per_class"].values(), strict=True))
    classes = some([f"{name} ({count})" for name, count in zip(data["classes"], counts, strict=True)], 12)
    path = f"the plain Lightning path, since {work.needs_plain_path}" if work.needs_plain_path else "the fast path"
    without_hooks = "" if work.child.hooks else ", as a plain net (child.hooks is off)"
    return "\n".join(
        [
            f"{len(data['classes'])} {work.task.noun}: {classes}" if classes else "Targets: the Dataset's own",
            f"{data['train']} train, {data['val']} validation and {data['test']} test images of "
            f"{height}x{width} with {channels} channel{'s' * (channels > 1)}. {sentence.preprocessing(data)}",
            *data["notes"],
            f"Task: {work.task.name}. Child: {work.model.name}{without_hooks}, {work.child.epochs} epochs, on {path}",
        ]
    )


def plan(planned: Plan) -> str:
    estimate, total = planned.estimate, sum(planned.children.values())
    seconds = estimate.stages if estimate else {}
    heading = f"Plan: at most {total} children"
    if estimate:
        workers = f"{estimate.workers} worker{'s' * (estimate.workers > 1)}"
        on_device = f" ({estimate.device_gigabytes:.1f} GB on each GPU)" if estimate.device_gigabytes else ""
        workers += " in bf16" * planned.bf16
        heading += f" on {workers}, in about {in_words(estimate.seconds)} and {estimate.gigabytes:.1f} GB{on_device}"
    if estimate and planned.budget:
        heading += f"; the budget is {in_words(planned.budget)} (search.budget)"
    recipes = f"{len(planned.recipes)} recipes"
    finalists = f"{planned.finalists} finalist{'s' * (planned.finalists != 1)}"
    finalists += f", {planned.gentle} gentle policies" * bool(planned.gentle)
    folds = f", validated on {planned.folds} folds" * (planned.folds > 1)
    contents = {
        "check": f"{recipes}, on the child and on each stand-in",
        "folds": f"how hard each of the trials' {planned.trial_folds} folds is",
        "search": "" if planned.stand_ins else planned.trial_training,
        "play-off": f"{finalists} and {recipes}{folds}" if planned.trials else "the rivals",
        "ablation": "the winner, without some of its steps",
        "extras": " and ".join(planned.extras),
        "verdict": f"{planned.verdict_seeds} seeds",
    }
    rows = [
        (stage, f"{count} children", in_words(seconds[stage]) if stage in seconds else "", contents.get(stage, ""))
        for stage, count in planned.children.items()
    ]
    return "\n".join([heading, table(rows), *_choices(planned)])


def _choices(planned: Plan) -> list[str]:
    if not (planned.stand_ins and planned.estimate) or planned.checked:
        return []
    seconds, names = planned.estimate.searches, {own.kind: sentence.stand_in(vars(own)) for own in planned.stand_ins}
    names["child"] = f"the child, which takes {in_words(planned.estimate.training)}, if none agrees"
    rows = [
        (f"{planned.stand_in_trials.get(kind, planned.trials)} trials", in_words(seconds[kind]), name)
        for kind, name in names.items()
    ]
    return ["The search trains the stand-in that agrees best with the child:", table(rows)]


def lines_of_code(summary: Summary, folder: Path) -> list[str]:
    """The first is all that the headline needs. Each extra has a line that stands alone."""
    policy = f"augsearch.Policy.load({str(folder / 'policy.json')!r})"
    arguments = ", ".join(filter(None, [policy, summary["usage"].get("arguments")]))
    classes = len(summary["data"]["classes"])
    averaged = "outputs = torch.stack([model(view) for view in views(images)]).mean(0)"
    extras = {
        "mix": f"mix = augsearch.PolicyMix({policy}, {classes})  # images, soft_labels = mix(images, labels)",
        "views": f"views = augsearch.PolicyViews({policy})  # {averaged}",
    }
    return [f"transform = augsearch.PolicyTransform({arguments})", *(extras[name] for name in summary["extras"])]


def _verdict_tables(verdict: Summary) -> list[str]:
    gains, units = verdict.get("gains", {}), Units(verdict)
    rows: list[tuple[str, ...]] = [("", f"test {units.metric}", "the policy's gain (95% interval)" * bool(gains))]
    for name, scores in verdict["test_scores"].items():
        rows.append((name, units.score(fmean(scores)), units.gain(gains[name]) if name in gains else ""))
    if dice := verdict.get("test_dice"):
        column = ["Dice", *(Units({}).score(fmean(own)) for own in dice.values())]
        rows = [(*row[:2], cell, row[2]) for row, cell in zip(rows, column, strict=True)]
    extras = [
        (f"policy with {name}", units.score(fmean(row["test_scores"])), units.gain(row))
        for name, row in verdict.get("extras", {}).items()
    ]
    heading = "", f"test {units.metric}", "gain over the policy alone"
    return [table(rows), *[table([heading, *extras])] * bool(extras)]


def closing(policy: Policy, stored: dict[str, Any], folder: Path, settings: Settings) -> str:
    summary = current_summary(stored)
    parts = [f"\nPolicy ({summary.get('winner', summary['policy_source'])}):\n{policy}"]
    if verdict := summary.get("verdict"):
        parts += _verdict_tables(verdict)
    parts.append("\n".join([summary["sentence"], *cautions(summary)]))
    use = "\n         ".join([*lines_of_code(summary, folder), *filter(None, [summary["usage"].get("note")])])
    parts.append(f"Results: {folder}\nReport:  {folder / 'report.html'}\nUse it:  {use}")
    return "\n\n".join([*parts, *_confirmation(summary, folder, settings)])


def _confirmation(summary: Summary, folder: Path, settings: Settings) -> list[str]:
    """What helps the default child may not help the net that the user trains."""
    chosen = {group: options.option_name(group, to_mapping(getattr(settings, group))) for group in ("data", "child")}
    if settings.policy or chosen["data"] == "mnist_sample" or chosen["child"] not in _REAL_MODELS:
        return []
    best = summary["best_recipe"] if summary["best_recipe"] in RECIPES else "none"
    rivals = f"verdict.rivals=[{','.join(dict.fromkeys(['none', best]))}]"
    if settings.data._target_ == PYTHON:
        command = f"augsearch.evaluate({str(folder)!r}, your_data, model=YourNet, overrides={[rivals]})"
    else:
        command = shlex.join(["augsearch", "evaluate", f"policy={folder}", *_REAL_MODELS[chosen["child"]], rivals])
    return [f"This was a small net from scratch. To confirm the policy, name your own model here:\n  {command}"]


def cautions(summary: Summary) -> list[str]:
    verdict, notes = summary.get("verdict") or {}, []
    if "proxy" in summary:
        notes.append(sentence.proxy(summary["proxy"]))
    if unjudged := [name for name in summary["extras"] if verdict and name not in verdict["extras"]]:
        notes.append(f"This child cannot use the policy's {' or '.join(unjudged)}, so the verdict leaves that out.")
    if verdict.get("test_consulted", 1) > 1:
        notes.append(f"This run has consulted its test split {verdict['test_consulted']} times.")
    if verdict.get("failed_children") and "diverged" not in verdict:  # format 1 also scored errors
        notes.append(f"{verdict['failed_children']} of the verdict's children failed. `augsearch resume` mends that.")
    if out := [entry["name"] for entry in summary.get("playoff", ()) if entry["reward"] is None]:
        notes.append(f"Out of the play-off, since a child diverged: {some(out, 12)}.")
    if failures := summary["failed_trials"]:
        causes = some([f"{count} with {error.splitlines()[0]!r}" for error, count in failures.items()], 3)
        tracebacks = " The tracebacks are in errors.log." * any(map(is_fault, failures))
        notes.append(f"{sum(failures.values())} of {summary['trials']} trials failed: {causes}.{tracebacks}")
    return notes


def comparison(runs: Sequence[Mapping[str, Any]]) -> str:
    return table([list(runs[0]), *(list(run.values()) for run in runs)])
