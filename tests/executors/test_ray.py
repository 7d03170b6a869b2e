import ipaddress
import os
import subprocess
import sys

import psutil
from running import COMMAND, CPU, SHORT, TINY, has_lines, results, wait_for

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

CLUSTER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster()
small = {"object_store_memory": 10**8}
cluster.add_node(num_cpus=1, include_dashboard=False, **small)
second = cluster.add_node(num_cpus=1, **small)
print(cluster.address, flush=True)
input()
second.kill_raylet()
print(flush=True)
input()
cluster.shutdown()
"""
OWN_CODE = """
import os, time
from torch import nn

def dim(image, by):
    return (image * (1 - by)).byte()

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(784, 10))
        open(os.path.join({marks!r}, str(os.getpid())), "w").close()
        while "GATE" in os.environ and not os.path.exists(os.environ["GATE"]):
            time.sleep(0.05)
"""
# Real nodes and actors with logical GPUs. The actors train nothing, and answer with where they run.
GROWING = """
import os, time
from collections import Counter
from types import SimpleNamespace
import psutil, pytest, ray
from ray.cluster_utils import Cluster
from ray.util import placement_group_table
from augsearch.child.work import Trial
from augsearch.config.checks import to_settings
from augsearch.config.compose import compose
from augsearch.errors import RunError
from augsearch.executors import ray_cluster

class Locator:
    def beats(self):
        return 0
    def train(self, stored, trials):
        place = ray.get_runtime_context().get_node_id(), *ray.get_gpu_ids()
        return [(place, os.getpid()) for trial in trials]

ray_cluster.Actor = Locator
work = SimpleNamespace(packs=False)
cluster, small = Cluster(), {"object_store_memory": 10**8}
cluster.add_node(num_cpus=0, include_dashboard=False, **small)
cluster.connect()

def executor(accelerator, **options):
    overrides = [f"executor.{key}={value}" for key, value in options.items()]
    settings = to_settings(compose(["executor=ray", f"trainer.accelerator={accelerator}", *overrides]).document)
    pool = ray_cluster.RayExecutor(settings)
    pool.load(work)
    return pool

def train_until(pool, crowds):
    deadline, places = time.monotonic() + 200, {}
    while sorted(Counter(places.values()).values()) != crowds:
        assert time.monotonic() < deadline, places
        pool.submit(Trial(i, 0, None) for i in range(8 - len(pool.queue)))
        places |= {pid: place for place, pid in pool.attempts()}
        places = {pid: place for pid, place in places.items() if psutil.pid_exists(pid)}

def asked():
    groups = [group for group in placement_group_table().values() if group["state"] != "REMOVED"]
    return [(group["state"], group["bundles"][0]) for group in groups]

try:
    later = executor("auto")
    with executor("cuda", workers=3, hang_seconds=0.1) as pool:
        pool.submit(Trial(i, 0, None) for i in range(8))
        with pytest.raises(RunError, match="no free GPU"):
            pool.collect()
        assert asked() == [("PENDING", {"CPU": 1, "GPU": 1})] * 3
    assert asked() == []
    with executor("cuda", workers=4) as pool:
        cluster.add_node(num_cpus=4, num_gpus=3, **small)
        train_until(pool, [1, 1, 2])
        cluster.add_node(num_cpus=1, num_gpus=1, **small)
        train_until(pool, [1, 1, 1, 1])
    assert not later.on_cuda()
    later.load(work)
    assert later.on_cuda()
finally:
    ray.shutdown()
    cluster.shutdown()
"""


def start(folder, *overrides, **options):
    arguments = [*COMMAND, "search", *TINY, *SHORT, *CPU, f"hydra.run.dir={folder}", *overrides]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def test_its_own_cluster_listens_on_loopback_alone_and_gives_the_local_result(finished, tmp_path):
    process = start(tmp_path, "executor=ray", "executor.workers=1")
    wait_for(has_lines(tmp_path / "trials.jsonl", 1))
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    listening = [c.laddr.ip for member in family for c in member.net_connections() if c.status == psutil.CONN_LISTEN]
    assert any(member.environ().get("RAY_USAGE_STATS_ENABLED") == "0" for member in family[1:])
    niceness = [member.nice() for member in family if member.name().startswith("ray::Actor")]
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert niceness == [psutil.Process().nice()], "a worker of lower priority starves on a busy machine"
    assert listening
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in listening), listening
    assert results(tmp_path) == results(finished)


def test_two_nodes_lose_nothing_when_one_is_killed_mid_round(tmp_path):
    """The nodes start in another folder, so they can have the user's code only by way of the object store."""
    (home := tmp_path / "home").mkdir()
    (marks := tmp_path / "marks").mkdir()
    (home / "mine.py").write_text(OWN_CODE.format(marks=str(marks)))
    own = ["child=custom", "child._target_=mine.Net", "space.functions={Dim:{_target_:mine.dim,magnitudes:[0,1]}}"]
    own += ["search.finalists=0", "verdict.seeds=0", "search.trials=16", "controller.m=16"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | LOOPBACK
    gate = tmp_path / "gate"  # workers wait for it, so that the first cannot finish before the second starts
    cluster = subprocess.Popen(
        [sys.executable, "-c", CLUSTER], cwd=tmp_path, env=environment | {"GATE": str(gate)}, **pipes
    )
    try:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        process = start(
            tmp_path / "ray", "executor=ray", f"executor.address={address}", *own, cwd=home, env=environment
        )
        wait_for(lambda: len(list(marks.iterdir())) == 3 or process.poll() is not None)  # the driver and both workers
        (home / "mine.py").rename(home / "gone.py")
        print(file=cluster.stdin, flush=True)
        cluster.stdout.readline()
        gate.touch()
        output = process.communicate(timeout=200)[0]
    finally:
        cluster.communicate("\n\n", timeout=60)
    assert process.returncode == 0, output
    assert "A worker died and was replaced." in output
    (home / "gone.py").rename(home / "mine.py")
    start(tmp_path / "inline", "executor=inline", *own, cwd=home).communicate()
    assert results(tmp_path / "ray") == results(tmp_path / "inline")


def test_workers_ask_for_gpus_and_spread_over_those_that_join():
    done = subprocess.run([sys.executable, "-c", GROWING], env=os.environ | LOOPBACK, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
