from augsearch.data.load import load
from augsearch.data.readers.choose import read
from augsearch.settings.data import DataSettings


def loaded(source, path=None, **options):
    settings = DataSettings(source, path and str(path), **options)
    return load(read(settings), settings)


def sizes(data):
    return [len(split) for split in (data.train, data.val, data.test)]
