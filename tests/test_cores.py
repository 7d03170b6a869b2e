import math

import pytest

from augsearch import cores

V1 = "37 36 0:33 {} /sys/fs/cgroup/cpu,cpuacct rw,relatime shared:9 - cgroup cgroup rw,cpu,cpuacct"
V2 = "46 36 0:42 / /sys/fs/cgroup rw,relatime - cgroup2 cgroup2 rw"


def v1(folder, quota):
    return {f"cpu,cpuacct/{folder}/cpu.cfs_quota_us": quota, f"cpu,cpuacct/{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("cgroup", "mount", "files", "quota"),
    [
        ("3:cpuset:/other\n2:cpu,cpuacct:/\n0::/", V1.format("/"), v1(".", 150_000), 1.5),
        ("2:cpu,cpuacct:/", V1.format("/"), v1(".", -1), math.inf),
        ("2:cpu,cpuacct:/docker/abc", V1.format("/docker/abc"), v1(".", 300_000), 3),
        ("2:cpu,cpuacct:/docker/abc/job", V1.format("/docker/abc"), v1(".", 300_000) | v1("job", 50_000), 0.5),
        ("2:cpu,cpuacct:/a/b", V1.format("/"), v1("a", 200_000) | v1("a/b", -1) | v1("c", 1000), 2),
        ("0::/", V2, {"cpu.max": "400000 100000"}, 4),
        ("0::/a/b:c", V2, {"a/cpu.max": "100000 50000", "a/b:c/cpu.max": "max 100000"}, 2),
        ("0::/a/b", V2, {"a/cpu.max": "800000 100000", "a/b/cpu.max": "100000 100000"}, 1),
        ("0::/a", V2, {}, math.inf),
    ],
)
def test_the_tightest_quota_above_the_process_counts(cgroup, mount, files, quota, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    contents["proc/self/cgroup"] = cgroup
    contents["proc/self/mountinfo"] = f"27 1 8:1 / / rw - ext4 /dev/sda rw\n{mount}"
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cores.cpu_quota(tmp_path) == quota


def test_a_system_without_cgroups_has_no_quota(tmp_path):
    assert cores.cpu_quota(tmp_path) == math.inf


def test_part_of_a_core_is_one_core(monkeypatch):
    monkeypatch.setattr(cores, "cpu_quota", lambda: 0.2)
    assert cores.usable_cores() == 1
