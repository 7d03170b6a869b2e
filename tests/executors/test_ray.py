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
        time.sleep(float(os.environ.get("LINGER", 0)))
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
    output = process.communicate()[0]
    assert process.returncode == 0, output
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
    cluster = subprocess.Popen(
        [sys.executable, "-c", CLUSTER], cwd=tmp_path, env=environment | {"LINGER": "0.6"}, **pipes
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
        output = process.communicate(timeout=200)[0]
    finally:
        cluster.communicate("\n\n", timeout=60)
    assert process.returncode == 0, output
    assert "A worker died and was replaced." in output
    (home / "gone.py").rename(home / "mine.py")
    start(tmp_path / "inline", "executor=inline", *own, cwd=home).communicate()
    assert results(tmp_path / "ray") == results(tmp_path / "inline")
