"""From a source to splits of decoded images. Of a large source, only what is drawn is decoded."""

import hashlib

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data import coverage, levels, selection
from augsearch.data.dataset import Data, Split, StoredSplits
from augsearch.data.decoded import Decoded
from augsearch.data.frames import Cropped
from augsearch.data.seen import Seen
from augsearch.data.shape import common_size, one_proportion, resizing
from augsearch.data.source import Source, some
from augsearch.data.survey import Survey
from augsearch.errors import InputError


def load(
    source: Source,
    settings: DataSettings,
    final_size: int | None = None,
    side: int | None = None,
    *,
    crop: bool = False,
    stored: StoredSplits | None = None,
    seen: Seen | None = None,
) -> Data:
    """`final_size` is verdict.train_size, and `side` the size that the net expects, if any.

    With `crop`, images of mixed proportions are cropped rather than squeezed, unless data.resize says otherwise.
    With `stored`, nothing is drawn or dropped. With `seen`, the test set avoids those images and their relatives.
    """
    shapes = source.pixels.shapes()
    size = (stored.shape[1], stored.shape[2]) if stored else common_size(shapes, settings.image_size or side)
    sizes = [shape[1:] for shape in shapes]
    cropping = stored.resize == "crop" if stored else crop and not one_proportion(sizes)
    if settings.resize:
        cropping = settings.resize == "crop"
    frame = Cropped(size) if cropping else size
    decoded = Decoded(source, frame, max((shape[0] for shape in shapes), default=3), settings.max_gigabytes)
    # Images are compared squeezed to the default size, so that neither data.image_size nor the net changes a split.
    survey = Survey(decoded, source.labels, common_size(shapes, None), settings.near_copies)
    if stored:
        drawn, units, found = selection.restore(source, settings, survey, stored)
    else:
        coverage.require_shared_classes(source)
        drawn, units, found = selection.draw(source, settings, survey, decoded, final_size, seen)
    decoded.keep(drawn.everything)
    notes = [*source.notes, *decoded.notes(), *found]

    channels = levels.common_channels(list(decoded.images.values()))
    if stored:
        if channels not in (1, stored.shape[0]):
            raise InputError(f"The data has changed: its images have {channels} channels, not {stored.shape[0]}.")
        channels, scale = stored.shape[0], stored.scale
    else:
        scale = levels.fit_scale([decoded.images[index] for index in drawn.train], source.pixels.floats)
        named = {"training": drawn.train, "validation": drawn.val, "test": drawn.test}
        levels.require_levels({name: [decoded.images[i] for i in own] for name, own in named.items()}, scale)
    fingerprint = hashlib.sha256(repr((source.classes, channels, size)).encode())

    def split(indices: np.ndarray) -> Split:
        images = levels.stacked([decoded.images[index] for index in indices], channels, scale)
        labels = source.labels[indices].astype(np.int64)
        independent = source.groups is None and len(np.unique(units[indices])) == len(indices)
        groups = None if independent else units[indices].astype(np.int64)
        fingerprint.update(images.data)
        fingerprint.update(labels.data)
        return Split(images, labels, [source.ids[index] for index in indices], groups)  # type: ignore[arg-type]

    train, val, test = split(drawn.train), split(drawn.val), split(drawn.test)
    final_train = train if np.array_equal(drawn.train, drawn.final_train) else split(drawn.final_train)
    for name, part in (("training", train), ("validation", val), ("test", test)):
        if absent := [source.classes[i] for i in np.setdiff1d(range(len(source.classes)), part.labels)]:
            notes.append(f"No {name} images of: {some(absent)}")
    searched = Seen.of(survey.signatures[drawn.searched])
    resize = resizing(sizes, size, cropping)
    return Data(train, val, test, final_train, source.classes, scale, notes, fingerprint.hexdigest(), searched, resize)
