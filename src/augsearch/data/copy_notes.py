"""What the user is told about copies."""

from augsearch.data.source import TEST, TRAIN, VAL, Source, some

Pairs = dict[int, int]  # each copy with the image that it matches

_SPLITS = {TRAIN: "training", VAL: "validation", TEST: "the test set"}


def _listed(source: Source, pairs: Pairs, labelled: bool = False) -> str:
    def name(index: int) -> str:
        label = f" ('{source.targets.names[source.targets.labels[index]]}')" if labelled else ""
        return f"{source.ids[index]}{label}"

    return some([f"{name(copy)} = {name(pairs[copy])}" for copy in sorted(pairs)], 3)


def about_copies(source: Source, dropped: dict[int, Pairs], grouped: dict[str, Pairs]) -> list[str]:
    """`dropped` is by split, and `grouped` by reason."""
    notes = [
        f"Dropped {len(pairs)} from {_SPLITS[part]} (copies of an image in another split): {_listed(source, pairs)}"
        for part, pairs in dropped.items()
        if pairs
    ]
    notes += [
        f"Grouped {len(pairs)} with another image, to keep them in one split ({reason}): {_listed(source, pairs)}"
        for reason, pairs in grouped.items()
        if pairs
    ]
    every = [pair for pairs in (*dropped.values(), *grouped.values()) for pair in pairs.items()]
    labels = source.targets.labels
    if mixed := {copy: other for copy, other in every if labels[copy] != labels[other]}:
        notes.append(f"One image under two labels ({len(mixed)} found): {_listed(source, mixed, labelled=True)}")
    return notes


def about_seen(source: Source, refused: list[int]) -> list[str]:
    if not refused:
        return []
    if source.parts[refused[0]] != TEST:
        return ["The test set is drawn only from images that the search did not see."]
    names = some([source.ids[index] for index in refused])
    return [f"Dropped {len(refused)} from the test set (the search saw them, or their copies or groups): {names}"]
