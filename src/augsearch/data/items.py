"""The form of a Dataset's items, so that they can be taken apart and put together again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from augsearch.errors import InputError


@dataclass(frozen=True)
class ItemForm:
    """The default is a pair (image, target)."""

    image_key: str | None = None  # where the items are dicts
    target_key: str | None = None
    rest: bool = False  # whether the target is everything but the image: a dict of the other keys, or a tuple
    scalar: bool = False  # whether the target is one bare number
    collate: Callable[[list[Any]], Any] | None = None  # a DataModule's own way to make a batch

    def parts(self, item: Any) -> tuple[Any, Any]:
        if self.image_key is None:
            if not isinstance(item, tuple | list) or len(item) < 2:
                raise InputError(f"A Dataset must give (image, label) pairs, but this one gives {type(item).__name__}.")
            return item[0], tuple(item[1:]) if self.rest else item[1]
        for key in (self.image_key, self.target_key):
            if key and not (isinstance(item, Mapping) and key in item):
                raise InputError(f"Some of the Dataset's items have the key '{key}', and others not.")
        others = {key: value for key, value in item.items() if key != self.image_key}
        return item[self.image_key], others if self.rest else others[self.target_key]

    def item(self, image: Any, target: Any) -> Any:
        """The reverse. Without `rest`, it also makes a batch from images and their targets."""
        if self.image_key is None:
            return (image, *target) if self.rest else (image, target)
        return {self.image_key: image, **target} if self.rest else {self.image_key: image, self.target_key: target}
