"""How many cores this process may use."""

import math
import os
from pathlib import Path


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = Path("/sys/fs/cgroup/cpu.max")  # a container often sees many more cores than it is given
    limit, period = quota.read_text().split() if quota.exists() else ("max", "")
    return cores if limit == "max" else min(cores, math.ceil(int(limit) / int(period)))
