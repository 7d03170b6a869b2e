"""Results as plain text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from augsearch.config.schema.run import Settings
from augsearch.data.source import some
from augsearch.policy.policy import Policy

Summary = Mapping[str, Any]


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def points(gain: Mapping[str, Any]) -> str:
    low, high = gain["interval"]
    return f"{100 * gain['difference']:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"


def found(data: Summary, settings: Settings) -> str:
    channels, height, width = data["shape"]
    counts = map(sum, zip(*data["per_class"].values(), strict=True))
    classes = some([f"{name} ({count})" for name, count in zip(data["classes"], counts, strict=True)], 12)
    child = settings.child
    return "\n".join(
        [
            f"{len(data['classes'])} classes: {classes}",
            f"{data['train']} train, {data['val']} validation and {data['test']} test images of "
            f"{height}x{width} with {channels} channel{'s' * (channels > 1)}",
            *data["notes"],
            f"Child: {child.name or child._target_ or child.net}, {child.epochs} epochs",
        ]
    )


def sentence(summary: Summary, data: Summary) -> str:
    verdict, source = summary.get("verdict"), summary["policy_source"]
    if not verdict:
        origin = "The search found this policy" if source == "search" else f"The recipe {source} won the play-off"
        return f"{origin}; it was not tested, because verdict.seeds is 0."
    metric, scores = verdict["metric"].replace("_", " "), verdict["test_accuracy"]["policy"]
    if "against" not in verdict:
        low, high = verdict["accuracy_interval"]
        spread = f"95% interval {low:.2%} to {high:.2%}, {len(scores)} seeds" if len(scores) > 1 else "one seed"
        return f"The policy reaches a test {metric} of {fmean(scores):.2%} ({spread})."
    rival, (low, high) = f"the best fixed recipe, {verdict['against']}", verdict["interval"]
    spread = f"95% interval {100 * low:+.2f} to {100 * high:+.2f}"
    size = f"{100 * abs(verdict['difference']):.2f} points of {metric} ({spread})"
    small = verdict["test_too_small"]
    doubt = f"; the test set of {data['test']} images is too small to tell" if small else ""
    if source == verdict["against"]:
        return f"No searched policy beat {rival}, on validation, so that recipe is the policy{doubt}{' more' * small}."
    subject = "The searched policy" if source == "search" else f"The recipe {source}, which keeps your rules,"
    if len(scores) < 2:
        return f"One seed cannot tell whether the policy differs from {rival}{doubt}."
    if verdict["outcome"] == "no_difference":
        return f"{subject} is not measurably different from {rival}: {points(verdict)} points of {metric}{doubt}."
    return f"{subject} is {verdict['outcome']} than {rival}, by {size}{', on a small test set' * small}."


def closing(policy: Policy, summary: Summary, folder: Path) -> str:
    parts = [f"\nPolicy ({summary.get('winner', summary['policy_source'])}):\n{policy}"]
    if verdict := summary.get("verdict"):
        gains = verdict.get("gains", {})
        rows = [("", f"test {verdict['metric'].replace('_', ' ')}", "the policy's gain (95% interval)" * bool(gains))]
        for name, scores in verdict["test_accuracy"].items():
            rows.append((name, f"{fmean(scores):.2%}", points(gains[name]) if name in gains else ""))
        parts.append(table(rows))
    parts.append("\n".join([summary["sentence"], *cautions(summary)]))
    use = f"transform = augsearch.PolicyTransform(augsearch.Policy.load({str(folder / 'policy.json')!r}))"
    parts.append(f"Results: {folder}\nReport:  {folder / 'report.html'}\nUse it:  {use}")
    return "\n\n".join(parts)


def cautions(summary: Summary) -> list[str]:
    verdict, notes = summary.get("verdict") or {}, []
    if verdict.get("test_consulted", 1) > 1:
        notes.append(f"This run has consulted its test split {verdict['test_consulted']} times.")
    if verdict.get("failed_children"):
        notes.append(f"{verdict['failed_children']} of the verdict's children failed, and count as always wrong.")
    return notes


def comparison(runs: Sequence[Mapping[str, Any]]) -> str:
    return table([list(runs[0]), *(list(run.values()) for run in runs)])
