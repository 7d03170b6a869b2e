"""The verdict in words."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from augsearch.policy.policy import Policy
from augsearch.policy.recipes import RECIPES
from augsearch.report.units import Units

Summary = Mapping[str, Any]


def _about(count: int) -> str:
    return f"{int(float(f'{count:.2g}')):,}"


def _what_would_settle(verdict: Summary, images: int) -> str:
    needed, seeds = verdict.get("needed"), len(verdict["test_scores"]["policy"])
    if not needed:
        return "More seeds (verdict.seeds)" if seeds < 2 else "More test images (data.test_size)"
    more = [f"{_about(needed['seeds'])} seeds (verdict.seeds)"] * (needed["seeds"] > seeds)
    more += [f"{_about(needed['test_images'])} test images (data.test_size)"] * (needed["test_images"] > images)
    return f"About {' and '.join(more)}" if more else "More seeds (verdict.seeds)"


def _alone(verdict: Summary, units: Units) -> str:
    scores, spread = verdict["test_scores"]["policy"], "one seed"
    if len(scores) > 1 and verdict["score_interval"]:
        low, high = map(units.score, verdict["score_interval"])
        spread = f"95% interval {low} to {high}, {len(scores)} seeds"
    return f"The policy reaches a test {units.metric} of {units.score(fmean(scores))} ({spread})."


def _compared(summary: Summary, units: Units) -> str:
    verdict, source, images = summary["verdict"], summary["policy_source"], summary["data"]["test"]
    searched, small = "winner" in summary, verdict["test_too_small"]
    kind = "the best fixed recipe" if searched and verdict["against"] in RECIPES else "the best rival"
    rival = f"{kind}, {verdict['against']}" if len(verdict["gains"]) > 1 or searched else verdict["against"]
    doubt = f"; the test set of {images} images is too small to tell" if small else ""
    if searched and source == verdict["against"]:
        unbeaten = f"No searched policy beat {rival}, beyond the noise of validation"
        return f"{unbeaten}, so that recipe is the policy{doubt}{' more' * small}."
    subject = "the searched policy" if source == "search" else f"the recipe {source}, which keeps your rules,"
    if not searched:
        subject = "it"
    elif source == "none" or (source != "search" and verdict["against"] not in RECIPES):
        subject = f"the recipe {source}, which won the play-off,"
    settle = f"{_what_would_settle(verdict, images)} would settle it."
    if len(verdict["test_scores"]["policy"]) < 2:
        return f"Inconclusive: one seed cannot tell whether the policy differs from {rival}{doubt}. {settle}"
    gain = f"{units.gain(verdict)} {units.of_metric}"
    if verdict["inconclusive"]:
        if verdict["barely_learned"]:
            return f"Inconclusive: against {rival}, {subject} gains {gain}{doubt}."
        return f"Inconclusive: {subject} may be better or worse than {rival}: {gain}{doubt}. {settle}"
    subject = subject[0].upper() + subject[1:]
    if verdict["outcome"] == "no_difference":
        return f"{subject} is not measurably different from {rival}: {gain}{doubt}."
    low, high = map(units.change, verdict["interval"])
    size = f"{units.change(verdict['difference'])[1:]} {units.of_metric} (95% interval {low} to {high})"
    return f"{subject} is {verdict['outcome']} than {rival}, by {size}{', on a small test set' * small}."


def preprocessing(data: Summary) -> str:
    """What the images went through before the policy."""
    height, width = data["shape"][1:]
    return {
        "none": "They are used at their own size.",
        "resize": f"They were resized to {height}x{width}, keeping their proportions.",
        "crop": f"They were resized by their shorter side and centre-cropped to {height}x{width}.",
        "squeeze": f"They were squeezed to {height}x{width}, without cropping.",
    }.get(data.get("resize", ""), f"Any of another size were squeezed to {height}x{width}.")


def stand_in(own: Summary) -> str:
    size, epochs = f"{own['height']}x{own['width']}", f"{own['epochs']} epoch{'s' * (own['epochs'] > 1)}"
    return {
        "features": "a linear head on the net's frozen features",
        "small": f"a small net from scratch at {size}",
        "shrunk": f"the same net at {size} for {epochs}",
    }[own["kind"]]


def proxy(checked: Summary) -> str:
    agreements = "; ".join(f"{own['agreement']:.2f} for {stand_in(own)}" for own in checked["stand_ins"])
    outcome = "None agreed well enough, so the search trained the real child."
    for own in checked["stand_ins"]:
        if own["kind"] == checked["used"]:
            outcome = f"The search trained {stand_in(own)}, and the play-off and verdict the real child."
    return (
        f"Stand-ins' rank correlation with the real child, over {checked['recipes']} recipes: {agreements}. {outcome}"
    )


def _nothing_helps(summary: Summary) -> list[str]:
    verdict = summary.get("verdict") or {}
    if "winner" not in summary:
        return []
    if summary["policy_source"] == "none" or summary.get("policy_words", "").startswith(str(Policy())):
        return ["No augmentation helped this net on validation, so the policy is to use none."]
    interval = verdict.get("gains", {}).get("none", {}).get("interval")
    if interval and interval[0] <= 0 and not verdict["barely_learned"] and verdict["against"] != "none":
        return ["The policy did not measurably beat training without augmentation."]
    return []


def of(summary: Summary) -> str:
    verdict, source = summary.get("verdict"), summary["policy_source"]
    if not verdict:
        origin = "The search found this policy" if source == "search" else f"The recipe {source} won the play-off"
        return " ".join([*_nothing_helps(summary), f"{origin}; it was not tested, because verdict.seeds is 0."])
    units, seeds = Units(verdict), len(verdict["test_scores"]["policy"])
    parts = [] if "winner" in summary else [_alone(verdict, units)]
    if "against" in verdict:
        parts.append(_compared(summary, units))
    parts += _nothing_helps(summary)
    height, width = summary["data"]["shape"][1:]
    epochs = f"{verdict['epochs']} epoch{'s' * (verdict['epochs'] > 1)}"
    parts.append(f"This holds for {verdict['child']} at {height}x{width}, trained for {epochs}.")
    if barely := verdict["barely_learned"]:
        score, chance = units.score(barely["score"]), units.score(barely["chance"])
        parts.append(
            f"The children barely learned ({score}, where chance is {chance}), so the result is inconclusive: "
            "train them longer (child.epochs) or on more images, or try another child."
        )
    counted = "count as the worst score seen" if units.logged else "count as having learned nothing"
    for name, count in verdict["diverged"].items():
        parts.append(f"{count} of the {seeds} children of {name} diverged, and {counted}.")
    if units.logged:
        parts.append("The interval covers the seeds only, and not the choice of test images.")
    return " ".join(parts)
