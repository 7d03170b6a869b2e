"""The image files below a folder, and which of them are left out."""

from collections import defaultdict
from pathlib import Path

from augsearch.data.decode import is_image
from augsearch.data.readers.walk import Route, walk
from augsearch.data.source import some


class Images:
    """The images that are still in use, by folder, and those left out, by reason."""

    def __init__(self, root: Path) -> None:
        self.names: dict[Route, list[str]] = defaultdict(list)
        self.skipped: dict[str, list[str]] = defaultdict(list)
        for route in walk(root):
            if is_image(route[-1]):
                self.names[route[:-1]].append(route[-1])
            else:
                self.skipped["not an image type that is read"].append("/".join(route))

    def skip(self, folder: Route, why: str, names: set[str] | None = None) -> None:
        """Those names, or else the whole folder."""
        every = self.names.pop(folder)
        self.skipped[why] += ["/".join((*folder, name)) for name in names or every]
        if names:
            self.names[folder] = [name for name in every if name not in names]

    def notes(self) -> list[str]:
        return [f"Skipped {len(paths)} ({why}): {some(sorted(paths))}" for why, paths in self.skipped.items()]
