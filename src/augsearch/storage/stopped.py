"""What a run that was cut short leaves for its user."""

import contextlib
import shlex
import sys

from augsearch.files import write_text
from augsearch.policy import policy_file
from augsearch.storage.folder import RunFolder
from augsearch.storage.journal import comparable_reward


def leave_resumable(folder: RunFolder) -> None:
    with contextlib.suppress(OSError):  # the disk may be what is full
        best = max((r for r in folder.trials if r["status"] == "ok"), key=comparable_reward, default=None)
        if best:
            policy = best["policy"] | {"scale": folder.read("run.json")["scale"]}
            write_text(folder / "best_so_far.json", policy_file.layout(policy))
            print(f"The best policy so far is in {folder / 'best_so_far.json'}", file=sys.stderr)
    print(f"Stopped. To go on: augsearch resume {shlex.quote(str(folder.path))}", file=sys.stderr)
