"""From a policy file to an exported file."""

from collections.abc import Sequence
from pathlib import Path

from augsearch.errors import InputError
from augsearch.export import albumentations, modules
from augsearch.files import write_text
from augsearch.policy.policy import Policy
from augsearch.storage.folder import RunFolder


def export(
    policy_file: Path, target: str, output: Path, size: Sequence[int] | None = None, mask_fill: int = 0
) -> list[str]:
    """Returns a note for each way in which the result differs from the policy."""
    policy = Policy.load(policy_file)
    if output.exists() and output.samefile(policy_file):
        raise InputError(f"{output} is the policy itself. Choose another name for the export.")
    if size and min(size) < 1:
        raise InputError("--size needs a height and a width of at least 1.")
    for step in policy.steps():
        if step.op.function:
            raise InputError(f"{step.function} is your own function, so it cannot be exported.")
    if target == "albumentations":
        home = RunFolder(policy_file.parent)
        channels, *run_size = home.read("run.json")["data"]["shape"] if home.started else (3, 32, 32)
        height, width = size or run_size
        text, notes = albumentations.pipeline(policy, height, width, mask_fill)
        if channels not in (1, 3):
            notes.append(f"Albumentations' colour steps refuse the run's {channels} channels. Export to torchvision.")
        if policy.scale:
            notes.append("the pipeline is right for uint8 alone. Convert your images to that.")
    else:
        text, notes = modules.source(policy, target, mask_fill), []
    if policy.mix or policy.views:
        notes.append("the export holds the policy's steps. Its mixing and views need PolicyMix and PolicyViews.")
    if policy.scale:
        low, high = policy.scale.low, policy.scale.high
        notes.append(f"the export does not scale your data. Map {low:g} to black and {high:g} to white first.")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        write_text(output, text)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
    return notes
