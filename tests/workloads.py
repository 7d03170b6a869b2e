import dataclasses
import functools

from loading import loaded
from running import settings_of

from augsearch import Policy
from augsearch.child.models import find_model
from augsearch.child.work import Trial, Workload
from augsearch.data.items import ItemForm
from augsearch.tasks.classification import Classification

DIGITS = Classification(list("0123456789"), ItemForm())
TRIALS = [Trial(i, 10 + i, Policy.preset(name)) for i, name in enumerate(["none", "randaugment", "flip_crop"])]


@functools.cache
def digits(train_size=128):
    return loaded("mnist_sample", train_size=train_size, val_size=500, test_size=200)


def child_settings(net="convnet", **recipe):
    defaults = {"epochs": 3, "lr": 0.01, "mean": [0.13], "std": [0.3]}
    return dataclasses.replace(settings_of(f"child={net}").child, **defaults | recipe)


def workload(accelerator="cpu", precision="auto", train_size=128, test=False, model=None, **recipe):
    data, child = digits(train_size), child_settings(**recipe)
    trainer = dataclasses.replace(settings_of().trainer, accelerator=accelerator, precision=precision)
    found = find_model(child, model, data.shape, 10)
    held_out = data.test if test else None
    return Workload(data.train, data.val, held_out, found, child, trainer, DIGITS, keep_weights=test)
