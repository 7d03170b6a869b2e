"""What a sample of a set's image files says about how to decode all of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from augsearch.config.schema.data import DataSettings
from augsearch.data.decode import Options, as_array, opened
from augsearch.data.source import spread
from augsearch.errors import InputError

_ALPHA_SAMPLE = 8  # files that are decoded to see what their alpha channel holds


class FileSample(NamedTuple):
    options: Options
    shapes: list[tuple[int, int, int]]  # upright
    notes: list[str]


class _Header(NamedTuple):
    path: Path
    shape: tuple[int, int, int]
    alpha: bool
    alpha_is_trusted: bool
    stack: bool
    more_frames: bool


@contextmanager
def unless_unreadable() -> Iterator[None]:
    """Passes over a damaged file, which is reported when it is decoded."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:  # decoders raise many types
        return


def _alpha_is_a_band(paths: list[Path], options: Options) -> bool:
    """Real alpha is mostly clear or opaque, and a band such as infrared is not."""
    votes = []
    for index in spread(len(paths), _ALPHA_SAMPLE):
        with unless_unreadable(), opened(paths[index], options) as stored:
            image = as_array(stored.pixels(1))
            band = image[-1]
            between = (band != 0) & (band != (stored.opaque or band.max()))
            if band.any():  # an empty tile tells nothing
                votes.append(len(image) == 4 and between.mean() > 0.5)
    return sum(votes) > len(votes) / 2


def _headers(paths: list[Path], options: Options) -> list[_Header]:
    headers = []
    for path in paths:
        with unless_unreadable(), opened(path, options) as stored:
            shape = stored.upright_shape()
            headers.append(_Header(path, shape, stored.alpha, stored.opaque is None, stored.stack, stored.more_frames))
    return headers


def _keeps_alpha(headers: list[_Header], options: Options, setting: str | None) -> tuple[bool, list[str]]:
    """Whether the alpha channel is kept as a channel, and notes."""
    with_alpha = [header for header in headers if header.alpha]
    if setting and not with_alpha:
        raise InputError("data.alpha is set, but the images have no alpha channel. Remove it.")
    if setting:
        return setting == "channel", []
    if len(with_alpha) <= len(headers) / 2 or not _alpha_is_a_band([header.path for header in with_alpha], options):
        return False, []
    if any(header.alpha_is_trusted for header in with_alpha):
        return False, ["The alpha channel is used as transparency; if it is a fourth band, set data.alpha=channel"]
    return True, ["The alpha channel looks like a fourth band and is kept; data.alpha=transparency drops it"]


def sampled(paths: list[Path], settings: DataSettings) -> FileSample:
    options = Options(settings.max_pixels, settings.channels)
    headers = _headers(paths, options)
    if settings.channels and not any(header.stack for header in headers):
        raise InputError("data.channels is set, but these files say where their channels are. Remove it.")
    keep_alpha, notes = _keeps_alpha(headers, options, settings.alpha)
    if several := next((header for header in headers if header.more_frames), None):
        advice = "; data.channels=first reads them as channels" if several.stack else ""
        notes.append(f"Only the first frame is used of files with several, such as {several.path.name}{advice}")
    return FileSample(options._replace(keep_alpha=keep_alpha), [header.shape for header in headers], notes)
