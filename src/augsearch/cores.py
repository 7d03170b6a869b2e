"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))  # a container often sees many more cores than it is given


def cpu_quota(root: Path = Path("/")) -> float:
    """The tightest limit, in cores, of this process's cgroup and those above it. Infinite where there is none."""
    try:
        return min(map(_quota, _cgroup_folders(root)), default=math.inf)
    except OSError:  # not Linux
        return math.inf


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """The formats are those of cgroups(7) and proc_pid_mountinfo(5)."""
    own = {}  # by file system: "cgroup" is version 1, which has a tree for each controller
    for line in _lines(root / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers:
            own["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            own["cgroup"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        mount, _, source = line.partition(" - ")
        file_system = source.split(" ")[0]
        if file_system not in own:
            continue
        # A container may have only its own part of the tree mounted.
        mounted_part, mount_point = mount.split(" ")[3:5]
        visible = own[file_system].is_relative_to(mounted_part)
        inside = own[file_system].relative_to(mounted_part) if visible else PurePosixPath()
        for folder in (inside, *inside.parents):
            yield root / mount_point.lstrip("/") / folder


def _lines(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).strip().split("\n")  # names of mounts need not be UTF-8


def _quota(folder: Path) -> float:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            limit, period = " ".join((folder / name).read_text() for name in names).split()
        except (OSError, ValueError):  # the other version, or another controller's tree
            continue
        if limit not in ("max", "-1"):
            return int(limit) / int(period)
    return math.inf
