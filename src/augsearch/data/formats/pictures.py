"""Everyday formats: Pillow for 8 bits, and other decoders where it would drop the lower bits."""

from typing import IO

import numpy as np
from PIL import Image, ImageOps

from augsearch.data.formats.base import ORIENTATION, Stored, upright

# Pillow goes by content, and would otherwise hand a disguised PostScript file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF")


class Picture(Stored):
    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self.shape = 4 if image.mode == "RGBA" else 3, image.height, image.width
        self.alpha = image.mode in ("RGBA", "LA")
        self.floats = image.mode == "F"

    def orientation(self) -> int:
        # Pillow gives the size of a TIFF as it is when upright.
        return 1 if self._image.format == "TIFF" else self._image.getexif().get(ORIENTATION, 1)

    def reduction(self, side: int) -> int:
        if self._image.format not in ("JPEG", "MPO"):
            return 1
        return next(factor for factor in (8, 4, 2, 1) if factor == 1 or min(self.shape[1:]) // side >= factor)

    def pixels(self, side: int) -> Image.Image | np.ndarray:
        self._image.draft(None, (side, side))  # a JPEG can be decoded at down to an eighth of its size
        ImageOps.exif_transpose(self._image, in_place=True)
        return self._image


class DeepPicture(Picture):
    """16-bit PNG and PPM, and AVIF of any depth. Pillow reads only the header."""

    def __init__(self, image: Image.Image, file: IO[bytes]) -> None:
        super().__init__(image)
        self._file = file

    def orientation(self) -> int:
        # The PNG class would decode the whole image to look for a late EXIF block.
        return Image.Image.getexif(self._image).get(ORIENTATION, 1)

    def _samples(self) -> np.ndarray:
        import imagecodecs

        if self._image.format == "PPM":
            self._file.seek(self._image.tile[0].offset)  # type: ignore[attr-defined]
            return np.frombuffer(self._file.read(), ">u2", int(np.prod(self.shape))).reshape(*self.shape[1:], 3)
        self._file.seek(0)
        if self._image.format == "PNG":
            return imagecodecs.png_decode(self._file.read())
        return imagecodecs.avif_decode(self._file.read(), 0, numthreads=1)

    def pixels(self, side: int) -> np.ndarray:
        image = np.atleast_3d(self._samples()).transpose(2, 0, 1)
        self.alpha = len(image) in (2, 4)
        return upright(image, self.orientation())


def picture(file: IO[bytes]) -> Picture:
    # Given a path, Pillow maps uncompressed TIFFs into memory with their sides swapped if they are turned.
    image = Image.open(file, formats=_FORMATS)
    if image.format == "PNG":
        deep = ";16" in str(image.tile[0].args)
    elif image.format == "PPM":
        deep = image.tile[0].codec_name == "ppm" and image.tile[0].args == ("RGB", 65535)
    else:
        deep = image.format == "AVIF"
    return DeepPicture(image, file) if deep else Picture(image)
