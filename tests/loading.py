from augsearch.config import options as shipped
from augsearch.config.schema.data import Columns, DataSettings
from augsearch.data.load import load
from augsearch.data.readers.choose import read


def data_settings(source="mnist_sample", path=None, **options):
    """With the option's defaults, but no sizes."""
    defaults = shipped.option("data", source) | {"train_size": None, "test_size": None, "columns": Columns()}
    return DataSettings(**defaults | {"path": path and str(path)} | options)


def loaded(source, path=None, task="auto", **options):
    settings = data_settings(source, path, **options)
    return load(read(settings, task), settings)


def sizes(data):
    return [len(split) for split in (data.train, data.val, data.test)]
