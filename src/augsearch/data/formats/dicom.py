"""DICOM through pydicom, in the units of its modality and with white as the high end."""

from typing import IO

import numpy as np

from augsearch.data import no_data
from augsearch.data.formats.base import Stored
from augsearch.errors import InputError


class Dicom(Stored):
    def __init__(self, file: IO[bytes]) -> None:
        try:
            import pydicom
        except ImportError:
            raise InputError(f"{file.name} is a DICOM file. To read it: pip install 'augsearch[dicom]'") from None
        self._dataset = dataset = pydicom.dcmread(file, defer_size="64 KB")
        if "Rows" not in dataset:
            raise ValueError("a DICOM file without an image")
        self.shape = dataset.SamplesPerPixel, dataset.Rows, dataset.Columns
        self.floats = "PixelData" not in dataset
        self.more_frames = int(dataset.get("NumberOfFrames") or 1) > 1

    def _rescaled(self, stored: np.ndarray) -> np.ndarray:
        from pydicom.pixels import apply_modality_lut

        rescale = self._dataset
        # Enhanced images keep it with their frames.
        for name in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
            if (groups := self._dataset.get(name)) and groups[0].get("PixelValueTransformationSequence"):
                rescale = groups[0].PixelValueTransformationSequence[0]
        identity = rescale.get("RescaleSlope") in (None, 1) and rescale.get("RescaleIntercept") in (None, 0)
        return stored if identity and "ModalityLUTSequence" not in rescale else apply_modality_lut(stored, rescale)

    def _inverted(self, image: np.ndarray) -> np.ndarray:
        """Mirrored within the range that the file can store, which is the same for every file of its kind."""
        if self.floats:
            return 1 - image
        levels = 2**self._dataset.BitsStored
        lowest = -levels // 2 if self._dataset.PixelRepresentation else 0
        low, high = self._rescaled(np.array([lowest, lowest + levels - 1])).tolist()
        return low + high - image

    def pixels(self, side: int) -> np.ndarray:
        from pydicom.pixels import apply_color_lut, pixel_array

        dataset = self._dataset
        stored = pixel_array(dataset, index=0)  # YBR comes as RGB
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            stored = apply_color_lut(stored, dataset)[..., :3]
        if stored.ndim == 3:
            return stored.transpose(2, 0, 1)
        image = self._rescaled(stored)
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            image = self._inverted(image)
        padding = dataset.get("PixelPaddingValue")
        if isinstance(padding, int) and image.dtype != np.uint8:
            image = np.where(stored == padding, np.float32(no_data.MARK), image)
        return image[None]
