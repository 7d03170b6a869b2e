"""Do runs keep to their budgets, and to the time and memory that their plans give?"""

import json
from pathlib import Path

from commands import watched
from common import PRETRAINED, command, lines, show, unpacked


def run(data: Path, scratch: Path) -> None:
    def folder(archive: str) -> list[str]:
        return ["data=folder", f"data.path={unpacked(data, archive, scratch)}"]

    steel = [*folder("steel"), "data.train_size=180", "data.val_size=180", "data.image_size=96"]
    runs = {
        "digits, 45 s": ["search.budget=45s"],
        "digits": [],
        "CamVid, 100 frames": [*folder("camvid"), "data.ignore_index=11", "data.train_size=100", "seed=11"],
        "steel, pretrained ResNet-18, 3 min": [*steel, "child=timm", f"child.name={PRETRAINED}", "search.budget=3m"],
    }
    command("search", "search.dry_run=true")  # compiles the kernels
    rows = [("run", "children", "seconds", "of the budget", "of the estimate", "GB", "planned GB")]
    for number, (name, overrides) in enumerate(runs.items()):
        samples = list(watched(scratch / str(number), *overrides))
        plan = json.loads((scratch / str(number) / "run.json").read_text())["plan"]
        seconds, memory, estimate = samples[-1][0], max(sample[2] for sample in samples), plan["estimate"]
        shares = [f"{seconds / whole:.0%}" if whole else "" for whole in (plan["budget"], estimate["seconds"])]
        journals = [lines(scratch / str(number) / f"{own}.jsonl") for own in ("trials", "retrains")]
        children = sum(bool(line["seconds"]) for journal in journals for line in journal)  # views train no child
        rows.append((name, str(children), f"{seconds:.0f}", *shares, f"{memory:.1f}", f"{estimate['gigabytes']:.1f}"))
        print(*rows[-1], sep="  ", flush=True)  # each takes minutes
    show("Plans against runs", rows)
