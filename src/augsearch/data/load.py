"""From a source to splits of decoded images. Of a large source, only what is drawn is decoded."""

import dataclasses
import hashlib
import math

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data import coverage, levels, order, selection
from augsearch.data.dataset import Data, Split, StoredSplits
from augsearch.data.decoded import Decoded
from augsearch.data.frames import Cropped, Size
from augsearch.data.seen import Seen
from augsearch.data.shape import common_size, one_proportion, resizing
from augsearch.data.source import TRAIN, VAL, Source
from augsearch.data.splits import most_drawn
from augsearch.data.survey import Survey
from augsearch.errors import InputError


def _is_cropped(source: Source, settings: DataSettings, by_default: bool) -> bool:
    if settings.resize == "crop" and not source.targets.croppable:
        raise InputError(f"data.resize=crop would cut off parts of the targets of task={source.task}. Remove it.")
    return settings.resize == "crop" if settings.resize else by_default and source.targets.croppable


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
    targets, shapes = source.targets, source.pixels.shapes()
    sizes = [shape[1:] for shape in shapes]
    planes = max((shape[0] for shape in shapes), default=3) + targets.planes
    size: Size
    if stored:
        size = stored.shape[1:]
    elif settings.image_size or side:
        size = common_size(shapes, settings.image_size or side)
    else:
        most_pixels = settings.max_gigabytes * 1e9 / planes / most_drawn(len(source.ids), settings, final_size)
        size = targets.default_size(shapes, np.flatnonzero(source.parts == TRAIN), math.isqrt(int(most_pixels)))
    cropped = _is_cropped(source, settings, stored.resize == "crop" if stored else crop and not one_proportion(sizes))
    decoded = Decoded(source, Cropped(size) if cropped else size, planes, settings.max_gigabytes)
    # Images are compared squeezed to one small size, so that neither data.image_size nor the net changes a split.
    survey = Survey(decoded, targets.sameness(), common_size(shapes, None), settings.near_copies)
    if stored:
        drawn, units, found = selection.restore(source, settings, survey, stored)
    else:
        coverage.require_shared_classes(source)
        drawn, units, found = selection.draw(source, settings, survey, decoded, final_size, seen)
    decoded.keep(drawn.everything)

    channels = levels.common_channels(list(decoded.images.values()))
    if stored:
        if channels not in (1, stored.shape[0]):
            raise InputError(f"The data has changed: its images have {channels} channels, not {stored.shape[0]}.")
        channels, scale = stored.shape[0], stored.scale
    else:
        scale = levels.fit_scale([decoded.images[index] for index in drawn.train], source.pixels.floats)
        named = {"training": drawn.train, "validation": drawn.val, "test": drawn.test}
        levels.require_levels({name: [decoded.images[i] for i in own] for name, own in named.items()}, scale)
    fingerprint = hashlib.sha256(repr((targets.names, channels, size)).encode())

    def split(indices: np.ndarray) -> Split:
        images = levels.stacked([decoded.images[index] for index in indices], channels, scale)
        labels = targets.at(indices, size)
        independent = source.groups is None and len(np.unique(units[indices])) == len(indices)
        groups = None if independent else units[indices].astype(np.int64)
        fingerprint.update(images.data)
        fingerprint.update(targets.content(labels))
        return Split(images, labels, [source.ids[index] for index in indices], groups)  # type: ignore[arg-type]

    def training(indices: np.ndarray) -> Split:
        relatives = selection.relatives(source, settings, survey, indices)
        places = order.places(targets.strata(indices, relatives), relatives, settings.split_seed)
        return dataclasses.replace(split(indices), places=places)

    train, val, test = training(drawn.train), split(drawn.val), split(drawn.test)
    final_train = train if np.array_equal(drawn.train, drawn.final_train) else training(drawn.final_train)
    return Data(
        train=train,
        val=val,
        test=test,
        final_train=final_train,
        classes=targets.names,
        scale=scale,
        notes=[*source.notes, *targets.notes, *decoded.notes(), *found, *coverage.absent(source, drawn)],
        fingerprint=fingerprint.hexdigest(),
        seen=Seen.of(survey.signatures[drawn.searched]),
        resize=resizing(sizes, size, cropped),
        task=source.task,
        counts={name: targets.counts(getattr(drawn, name)).tolist() for name in ("train", "val", "test")},
        form=source.form,
        own_validation=bool((source.parts == VAL).any()),
    )
