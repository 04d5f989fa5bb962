"""Summaries of rows that are already sorted, in which a rank is a row index."""

import numpy as np

from cutwise.aliases import Array
from cutwise.inputs.target import TargetData
from cutwise.jit import kernel
from cutwise.records.summary import Summary


def summarize_sorted_at_ranks(keys: Array, target_data: TargetData, ranks: Array) -> Summary:
    """Equivalent of `Grid.summarize_at_ranks` for sorted, unweighted `keys`."""
    rank_keys = keys.take(ranks.astype(np.intp), mode="clip")
    run_bounds = np.searchsorted(keys, rank_keys), np.searchsorted(keys, rank_keys, side="right")
    edges = np.unique(np.concatenate([[0, len(keys)], *run_bounds]))
    running = edges.astype(np.float64)[:, None]
    if target_data.class_indices is not None:
        assert target_data.target is not None
        running = np.zeros((len(edges), len(target_data.target.classes)))
        _count_classes_before_edges(target_data.class_indices, edges, running)
    return Summary(keys[edges[:-1]], keys[edges[1:] - 1], running, target_data.target)


@kernel(read_only_count=2)
def _count_classes_before_edges(class_indices: Array, edges: Array, running: Array) -> None:
    """Fill `running` with the count of each class in the rows before each of `edges`."""
    for position in range(1, len(edges)):
        segment = class_indices[edges[position - 1] : edges[position]]
        for class_index in range(running.shape[1]):
            count = 0
            for row in range(len(segment)):
                count += segment[row] == class_index
            running[position, class_index] = running[position - 1, class_index] + count
