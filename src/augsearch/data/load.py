"""From a source to splits of decoded images. Of a large source, only what is drawn is decoded."""

import hashlib
from collections.abc import Hashable, Iterable

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data import coverage, levels
from augsearch.data.arrays import digest
from augsearch.data.dataset import Data, Split
from augsearch.data.shape import common_size
from augsearch.data.source import TEST, TRAIN, VAL, Source, some
from augsearch.data.splits import SMALL, Drawn, Splitter
from augsearch.errors import InputError


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


class _Loader:
    def __init__(self, source: Source, settings: DataSettings, side: int | None) -> None:
        self.source, self.settings, self.notes = source, settings, list(source.notes)
        shapes = source.pixels.shapes()
        self.size = common_size(shapes, settings.image_size or side)
        self.image_bytes = max((shape[0] for shape in shapes), default=3) * self.size[0] * self.size[1]
        self.images: dict[int, np.ndarray] = {}

    def read(self, indices: np.ndarray) -> None:
        gigabytes = len(indices) * self.image_bytes / 1e9
        if gigabytes > self.settings.max_gigabytes:
            raise InputError(
                f"{len(indices):,} images of {self.size[0]}x{self.size[1]} take {gigabytes:.3g} GB, above the "
                "limit. Lower data.image_size or the splits' sizes, or raise data.max_gigabytes."
            )
        unreadable = []
        for index, image in zip(indices.tolist(), self.source.pixels.read(indices, self.size), strict=True):
            if isinstance(image, str):
                unreadable.append(f"{self.source.ids[index]} ({image})")
            elif image.dtype != np.uint8 and not np.isfinite(image).all():
                raise InputError(f"Image {self.source.ids[index]} contains NaN or infinity. Fill those values.")
            else:
                self.images[index] = image
        if len(unreadable) > max(min(5, len(indices) / 5), len(indices) / 20):
            raise InputError(
                f"{len(unreadable)} of {len(indices)} images are unreadable: {some(unreadable)}. Mend or remove them."
            )
        if unreadable:
            self.notes.append(f"Skipped {len(unreadable)} unreadable: {some(unreadable, 20)}")

    def pixel_identity(self, index: int) -> bytes:
        image = self.images[index]
        return digest(image[:1] if (image == image[0]).all() else image)  # grey, however it was stored

    def without_copies(self, indices: np.ndarray, identities: np.ndarray, seen: np.ndarray) -> np.ndarray:
        copies = np.isin(identities, seen)
        if copies.any():
            names = some([self.source.ids[index] for index in indices[copies]])
            self.notes.append(f"Dropped {copies.sum()} duplicates of images in another split: {names}")
        return indices[~copies]

    def draw(self, final_size: int | None) -> Drawn:
        source, everything = self.source, np.arange(len(self.source.labels))
        if small := len(everything) < SMALL:
            self.read(everything)
            usable = np.array(list(self.images))
            identities = _numbered(self.pixel_identity(i) if i in self.images else i for i in everything.tolist())
        else:
            usable, identities = everything, _numbered(source.pixels.identities() or everything.tolist())

        # Across the user's own splits, training keeps its copy; then the test set does.
        kept = usable[source.parts[usable] == TRAIN]
        for part in (TEST, VAL):
            own = usable[source.parts[usable] == part]
            kept = np.concatenate([kept, self.without_copies(own, identities[own], identities[kept])])
        drawn = Splitter(source, np.sort(kept), identities, self.settings).draw(final_size)
        chosen = np.unique(np.concatenate(list(vars(drawn).values())))
        self.notes += coverage.undrawn(source, kept, chosen)
        if not small:
            self.read(chosen)
            self.drop_decoded_copies(drawn)
        return drawn

    def drop_decoded_copies(self, drawn: Drawn) -> None:
        """Copies that only decoding reveals. A test set of our own making keeps its copy, to stay fixed."""
        identities = np.full(len(self.source.labels), -1)
        identities[list(self.images)] = _numbered(map(self.pixel_identity, self.images))
        splits = {"test": drawn.test, "val": drawn.val, "train": np.union1d(drawn.train, drawn.final_train)}
        order = ("train", "test", "val") if TEST in self.source.parts else ("test", "train", "val")
        kept = np.empty(0, int)
        for name in order:
            own = splits[name][identities[splits[name]] >= 0]
            kept = np.concatenate([kept, self.without_copies(own, identities[own], identities[kept])])
        for name, indices in vars(drawn).items():
            setattr(drawn, name, indices[np.isin(indices, kept)])
            if not len(getattr(drawn, name)):
                raise InputError(f"Every {name} image is a duplicate of one in another split. Remove the copies.")


def load(source: Source, settings: DataSettings, final_size: int | None = None, side: int | None = None) -> Data:
    """`final_size` is verdict.train_size, and `side` the size that the net expects, if any."""
    coverage.require_shared_classes(source)
    loader = _Loader(source, settings, side)
    drawn = loader.draw(final_size)
    scale = levels.fit_scale([loader.images[index] for index in drawn.train], source.pixels.floats)
    named = {"training": drawn.train, "validation": drawn.val, "test": drawn.test}
    levels.require_levels({name: [loader.images[index] for index in own] for name, own in named.items()}, scale)
    channels = levels.common_channels(list(loader.images.values()))
    fingerprint = hashlib.sha256(repr((source.classes, channels, loader.size)).encode())

    def split(indices: np.ndarray) -> Split:
        images = levels.stacked([loader.images[index] for index in indices], channels, scale)
        labels = source.labels[indices].astype(np.int64)
        groups = None if source.groups is None else source.groups[indices]
        fingerprint.update(images.data)
        fingerprint.update(labels.data)
        return Split(images, labels, [source.ids[index] for index in indices], groups)  # type: ignore[arg-type]

    train, val, test = split(drawn.train), split(drawn.val), split(drawn.test)
    final_train = train if np.array_equal(drawn.train, drawn.final_train) else split(drawn.final_train)
    for name, part in (("training", train), ("validation", val), ("test", test)):
        if absent := [source.classes[i] for i in np.setdiff1d(range(len(source.classes)), part.labels)]:
            loader.notes.append(f"No {name} images of: {some(absent)}")
    return Data(train, val, test, final_train, source.classes, scale, loader.notes, fingerprint.hexdigest())
