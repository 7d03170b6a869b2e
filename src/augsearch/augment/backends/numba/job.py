"""What the function of each primitive gets: one image and one row of its plan."""

from typing import NamedTuple

from numba import types

from augsearch.augment.lean import part
from augsearch.augment.pointers import Pointer, at


class Job(NamedTuple):
    source: Pointer  # what a warp reads. All other primitives change `pixels` in place
    pixels: Pointer  # uint8 (channels, height, width)
    row: Pointer
    normals: Pointer  # plan.NORMALS
    channels: int
    height: int
    width: int
    in_place: bool  # whether `source` is `pixels`


_BYTES, _FLOATS = types.CPointer(types.uint8), types.CPointer(types.float32)
JOB_TYPE = types.NamedTuple([_BYTES, _BYTES, _FLOATS, _FLOATS, *[types.intp] * 3, types.boolean], Job)


@part
def area(job: Job) -> int:
    return job.height * job.width


@part
def size(job: Job) -> int:
    return job.channels * area(job)


@part
def plane(job: Job, channel: int) -> Pointer:
    return at(job.pixels, channel * area(job))
