"""Cores or GPUs reserved on a Ray cluster, one placement group each.

Left to itself, Ray fills one GPU with fractional actors before it uses the next, so whole GPUs are reserved and
workers are put on them by name. A group that does not fit is a demand that the autoscaler sees. Unlike
`request_resources`, it ends with the driver and does not replace another job's request.
"""

from typing import Any

from ray.util import placement_group, placement_group_table, remove_placement_group


class Reservations:
    def __init__(self, gpu: bool) -> None:
        self.gpu = gpu
        self.granted: list[Any] = []
        self._waiting: list[Any] = []

    def update(self, wanted: int, in_use: list[Any]) -> None:
        """Hold or ask for `wanted` in all, but never give up one that is in use."""
        groups = self.granted + self._waiting
        spare = [group for group in groups if group not in in_use]
        while spare and len(groups) > wanted:
            groups.remove(surplus := spare.pop())
            remove_placement_group(surplus)
        bundle = {"CPU": 1, "GPU": 1} if self.gpu else {"CPU": 1}
        groups += [placement_group([bundle]) for _ in range(wanted - len(groups))]
        table = placement_group_table()
        self.granted, self._waiting = [], []
        for group in groups:  # one whose node is lost waits again
            created = table.get(group.id.hex(), {}).get("state") == "CREATED"
            (self.granted if created else self._waiting).append(group)

    def release(self) -> None:
        self.update(0, [])
