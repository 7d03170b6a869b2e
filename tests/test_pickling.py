import pickle

import torch

from augsearch import pickling


def test_a_function_of_a_script_may_name_torch_beside_ops_or_classes():
    scope = {"torch": torch, "__name__": "__main__"}
    exec("def count(net): return torch.tensor([net.ops, net.classes]).sum() * torch.backends.cudnn.enabled", scope)
    count = pickle.loads(pickling.dumps(scope["count"]))
    assert count(type("Net", (), {"ops": 2, "classes": 3})) == 5
