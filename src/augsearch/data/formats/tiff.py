"""TIFF through tifffile: any depth, sign, byte order and number of bands."""

from typing import IO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from augsearch.data import no_data
from augsearch.data.formats.base import ORIENTATION, Stored, upright
from augsearch.data.formats.pictures import picture
from augsearch.errors import InputError

_GDAL_NODATA = 42113
_MOST_GUESSED_BANDS = 16


def _array_axes(shape: tuple[int, ...], channels: str | None, name: str) -> str:
    """The axes of a 3D array that was saved without naming them."""
    first = shape[0] <= _MOST_GUESSED_BANDS and shape[0] < min(shape[1:])
    last = shape[2] <= _MOST_GUESSED_BANDS and shape[2] < min(shape[:2])
    if channels is None and first == last:
        raise InputError(
            f"{name} holds an array shaped {shape}. Volumes are not supported; if one axis holds channels, "
            "say which with data.channels=first or data.channels=last."
        )
    return "CYX" if (channels == "first" if channels else first) else "YXC"


class Tiff(Stored):
    """In tifffile's names for axes, S are a pixel's samples, C are channels, and Q has no known meaning."""

    def __init__(self, file: tifffile.TiffFile, channels: str | None) -> None:
        self._page = page = file.pages.first
        self._stored: tifffile.TiffPage | tifffile.TiffPageSeries = page
        self._axes = page.axes
        if file.pages.is_multipage or file.is_imagej:
            self._choose_pages(file.series[0], channels, file.filename)
        sizes = dict(zip(self._axes, self._stored.shape, strict=True))
        self.shape = self._stored.size // (sizes["Y"] * sizes["X"]), sizes["Y"], sizes["X"]
        colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
        # Some writers leave the tag out of RGBA files.
        extra = page.extrasamples[-1] if page.extrasamples else None
        marked = colours == 3 if extra is None else extra != EXTRASAMPLE.UNSPECIFIED
        self.alpha = marked and self.shape[0] == colours + 1
        self.premultiplied = extra == EXTRASAMPLE.ASSOCALPHA
        self._kind = np.dtype(page.dtype).kind
        self.floats = self._kind == "f"
        self.opaque = 1 if self.floats else 2 ** (page.bitspersample - (self._kind == "i")) - 1

    def _choose_pages(self, series: tifffile.TiffPageSeries, channels: str | None, name: str) -> None:
        """Pages are read together where they are the bands of one image."""
        self.stack = series.ndim == 3 and series.axes[0] != "C" and series.axes[1:] == "YX"
        if self.stack and (channels or series.axes == "QYX"):
            self._stored, self._axes = series, _array_axes(series.shape, channels, name)
            return
        if series.axes.startswith("QQ"):
            raise InputError(f"{name} holds an array shaped {series.shape}. Save each 2D image in a file of its own.")
        if "C" in series.axes:
            self._stored, self._axes = series, series.axes
        self.more_frames = not set(series.axes) <= set("YXSC")

    def orientation(self) -> int:
        return int(self._page.tags.valueof(ORIENTATION, 1))

    def _bands(self) -> np.ndarray:
        page = self._page  # some decoders fill what is missing with zeros
        if max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
            raise ValueError("it is cut short")
        values = self._stored.asarray(maxworkers=1)  # files are decoded side by side already
        first_frame = values[tuple(slice(None) if axis in "YXSC" else 0 for axis in self._axes)]
        axes = [axis for axis in self._axes if axis in "YXSC"]
        return np.moveaxis(first_frame, (axes.index("Y"), axes.index("X")), (-2, -1)).reshape(-1, *self.shape[1:])

    def pixels(self, side: int) -> np.ndarray:
        if self._kind == "c":
            raise ValueError("it holds complex numbers")
        image = self._bands()
        declared = self._page.tags.valueof(_GDAL_NODATA)
        if declared and image.dtype != np.uint8:
            image = no_data.marked(image, float(declared.replace(",", ".")))
        if self._page.photometric == PHOTOMETRIC.MINISWHITE:
            grey = image[: len(image) - self.alpha]
            grey[:] = (-1 if self._kind == "i" else self.opaque) - grey
        return upright(image, self.orientation())


def tiff(file: IO[bytes], channels: str | None) -> Stored:
    opened = tifffile.TiffFile(file)
    page = opened.pages.first
    plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
    if plain and isinstance(page.bitspersample, int) and page.bitspersample >= 8:
        return Tiff(opened, channels)
    return picture(file)  # tifffile leaves palettes, CMYK and other colour spaces unconverted
