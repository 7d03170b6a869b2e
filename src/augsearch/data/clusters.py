"""Images that belong together, as one number for each image: the lowest index in its cluster."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from augsearch.data import matching
from augsearch.data.signatures import Signatures


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Clusters of equal keys."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, index) for index, key in enumerate(keys)], int)


def linked(clusters: np.ndarray, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """With the clusters of each pair of images merged."""
    apart = clusters[these] != clusters[those]
    if not apart.any():
        return clusters
    ends = clusters[these[apart]], clusters[those[apart]]
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(len(clusters),) * 2)
    components = csgraph.connected_components(graph, directed=False)[1][clusters]
    _, first, inverse = np.unique(components, return_index=True, return_inverse=True)
    return first[inverse]


def joined(clusters: np.ndarray, others: np.ndarray) -> np.ndarray:
    return linked(clusters, np.arange(len(others)), others)


def oversized(clusters: np.ndarray) -> np.ndarray:
    """Which images are in a cluster so large that it would unbalance a split."""
    return np.bincount(clusters)[clusters] > max(50, len(clusters) // 10)


def _cut(members: np.ndarray, clusters: np.ndarray, signatures: Signatures) -> Iterator[np.ndarray]:
    """A chain in pieces: each is one of `clusters`, and those that match it directly."""
    while len(members):
        centre = members[clusters[members] == clusters[members[0]]]
        near = members[matching.partners(signatures[members], signatures[centre]) >= 0]
        piece = np.isin(clusters[members], clusters[near])
        yield members[piece]
        members = members[~piece]


def identical(clusters: np.ndarray, signatures: Signatures, among: np.ndarray) -> np.ndarray:
    """With the clusters of identical images merged. `signatures` need only be filled in for `among`."""
    return linked(clusters, among, among[numbered(signatures.digests[among].tolist())])


def similar(clusters: np.ndarray, signatures: Signatures, among: np.ndarray) -> np.ndarray:
    """With the clusters of near-copies merged, once the `identical` ones are."""
    distinct = among[np.unique(signatures.digests[among], return_index=True)[1]]
    merged = clusters
    for rows, columns in matching.pairs(signatures[distinct]):
        merged = linked(merged, distinct[rows], distinct[columns])
    # Each link of a long chain is a near-copy, but its ends are different pictures.
    chained = among[oversized(merged)[among]]
    result = np.where(oversized(merged), clusters, merged)
    for piece in _cut(chained, clusters, signatures):
        result = linked(result, piece, np.full(len(piece), piece[0]))
    return result
