import functools

from loading import loaded

from augsearch import Policy
from augsearch.child.nets import NETS
from augsearch.child.work import Trial, Workload
from augsearch.config.schema.child import ChildSettings, TrainerSettings

TRIALS = [Trial(i, 10 + i, Policy.preset(name)) for i, name in enumerate(["none", "randaugment", "flip_crop"])]


@functools.cache
def digits(train_size=128):
    return loaded("mnist_sample", train_size=train_size, val_size=500, test_size=200)


def workload(accelerator="cpu", precision="auto", train_size=128, test=False, **recipe):
    data, child = digits(train_size), ChildSettings(**{"epochs": 3, "mean": [0.13], "std": [0.3]} | recipe)
    make_net = functools.partial(NETS.get(child.net, NETS["convnet"]), data.shape, 10)
    trainer = TrainerSettings(accelerator, precision)
    return Workload(
        data.train, data.val, data.test if test else None, make_net, child, trainer, "calibrated", False, test
    )
