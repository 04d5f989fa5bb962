"""Unsupervised searches: equal-frequency bins, k-means clusters and DBSCAN regions."""

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import InputError
from cutwise.jit import inline, kernel
from cutwise.limits import MAX_DENSE_CELLS


def find_equal_frequency_cuts(ranks: Array, bin_count: int) -> Array:
    """Return the positions that minimize the sum of squared weights of `bin_count` bins."""
    cell_count = len(ranks) - 1
    if cell_count <= bin_count:
        return np.arange(1, cell_count)
    positions = np.empty(bin_count - 1, np.intp)
    ranks = np.ascontiguousarray(ranks)
    _validate_table_size(_fill_equal_frequency_cuts(ranks, positions, MAX_DENSE_CELLS))
    return positions


@kernel(
    read_only_count=0,
    count_steps=lambda ranks, positions, _: (len(ranks) // 8 + 200) * (len(positions) + 2),
)
def _fill_equal_frequency_cuts(ranks: Array, positions: Array, max_bytes: int) -> int:
    """Fill `positions`, unless the search's table exceeds `max_bytes`. Returns its size."""
    cell_count, cut_count, first_weight = len(ranks) - 1, len(positions), ranks[1] - ranks[0]
    unequal_count = int(abs(first_weight * cell_count - ranks[-1]) > 1e-6 * ranks[-1])
    for cell in range(0 if unequal_count else cell_count):
        unequal_count += ranks[cell + 1] - ranks[cell] != first_weight
    if not unequal_count:  # the smaller bins come first, which gives the leftmost cuts
        size, remainder = divmod(cell_count, cut_count + 1)
        for cut in range(cut_count):
            positions[cut] = (cut + 1) * size + max(cut + remainder - cut_count, 0)
        return 0
    shares = ranks / ranks[-1]
    first, last = np.empty(cut_count, np.intp), np.empty(cut_count, np.intp)
    _bound_equal_frequency_cuts(shares, first, last)
    return _solve_bounded_cuts(shares, shares[:0], first, last, positions, max_bytes)


@inline
def _find_heavy_cells(shares: Array, cap: float, cells: Array) -> int:
    """Write the cells whose share exceeds `cap`, then the cell count. Returns how many do."""
    cell = heavy_count = 0
    while cell < len(shares) - 1:
        if shares[cell + 1] - shares[cell] > cap:
            cells[heavy_count] = cell
            heavy_count += 1
        # No heavy cell ends within this share of another cell's start.
        cell = max(cell + 1, _count_below(shares, shares[cell] + 0.99 * cap) - 1)
    cells[heavy_count] = len(shares) - 1
    return heavy_count


@inline
def _bound_equal_frequency_cuts(shares: Array, first: Array, last: Array) -> None:
    """Write the first and last position that each optimal cut can have into `first` and `last`.

    `capped` has the cumulative shares with each cell capped at a bin's ideal share. A partition
    costs at least its cost in `capped` plus a constant, and the optimum costs at most an estimate.
    That bounds the optimum's squared error in `capped`, to which a cut's deviation from its ideal
    share adds on both sides.
    """
    bin_count, cell_count = len(first) + 1, len(shares) - 1
    cap, previous_count, heavy_cells = 1 / bin_count, 0, np.empty(len(shares), np.intp)
    while True:
        heavy_count, heavy_share = _find_heavy_cells(shares, cap, heavy_cells), 0.0
        if not previous_count < heavy_count < bin_count:
            break
        for cell in heavy_cells[:heavy_count]:
            heavy_share += shares[cell + 1] - shares[cell]
        cap, previous_count = max(1 - heavy_share, 0.0) / (bin_count - heavy_count), heavy_count

    capped, total_excess, excess_cost, start = np.empty(len(shares)), 0.0, 0.0, 0
    for cell in heavy_cells[: heavy_count + 1]:
        np.subtract(shares[start : cell + 1], total_excess, capped[start : cell + 1])
        excess = shares[cell + 1] - shares[cell] - cap if cell < cell_count else 0.0
        total_excess, start = total_excess + excess, cell + 1
        excess_cost += excess * (excess + 2 * cap)

    # The estimate, in `first`, gives each heavy cell a bin and divides the other cells evenly.
    ideal_share, start, start_cut = max(capped[-1], 1e-300) / bin_count, 0, 0
    for cell in heavy_cells[: heavy_count + 1]:
        stop_cut = int(min(capped[cell] / ideal_share + 0.5, bin_count))
        for cut in range(max(start_cut, 1), min(stop_cut + 1, bin_count)):
            fraction = (cut - start_cut) / max(stop_cut - start_cut, 1)
            target = capped[start] + fraction * (capped[cell] - capped[start])
            first[cut - 1] = min(_count_below(capped, target), cell)
        start, start_cut = cell + 1, stop_cut + 1
    previous, cost = 0, 0.0
    for cut in range(1, bin_count + 1):
        estimate = first[cut - 1] if cut < bin_count else cell_count
        estimate = min(max(estimate, previous + 1), cell_count - bin_count + cut)
        cost += (shares[estimate] - shares[previous]) ** 2
        previous = estimate

    squared_error = max(cost - excess_cost - bin_count * ideal_share**2, 0.0) + 1e-12 * cost
    for cut in range(1, bin_count):
        radius = np.sqrt(squared_error * cut * (bin_count - cut) / bin_count)
        low = _count_below(capped, cut * ideal_share - radius)
        high = _count_below(capped, cut * ideal_share + radius)
        first[cut - 1] = max(low, first[cut - 2] + 1 if cut > 1 else 1)
        last[cut - 1] = min(high, cell_count - bin_count + cut)


@inline
def _count_below(ascending: Array, value: float) -> int:
    """Return the count of elements below `value`. `np.searchsorted` takes seconds to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


def find_kmeans_cuts(gaps: Array, ranks: Array, bin_count: int) -> Array:
    """Return the positions that minimize the within-cluster sum of squares of `bin_count` bins.

    A long column is first solved on blocks of values, which excludes most positions for each cut.
    The search over the remaining positions is exact.
    """
    cell_count = len(ranks) - 1
    if cell_count <= bin_count or bin_count == 1:
        return np.arange(1, min(cell_count, bin_count))
    points, moments = _compute_points_and_moments(gaps, ranks, bin_count)
    block_count = min(int(max(bin_count, 8) * cell_count**0.5 * 0.7) + 1024, 32_768)
    cut_numbers = np.arange(1, bin_count)
    if cell_count < 4 * block_count:
        return _find_min_cost_cuts(
            _normalize_ranks(ranks), moments, cut_numbers, cut_numbers + cell_count - bin_count
        )

    (edges, max_product), width = _build_blocks(points, ranks, block_count), points[-1] - points[0]
    del points
    ranks = _normalize_ranks(ranks)
    forward = _compute_block_costs(ranks[edges], moments[edges], bin_count)
    backward = _compute_block_costs(-ranks[edges][::-1], -moments[edges][::-1], bin_count)
    total_costs = forward + backward[::-1, ::-1]  # minimum cost by cut and edge
    # Assigning each entire block to the optimum's nearest center adds at most `slack`, and moves
    # each cut to an edge of its block.
    slack = width * max_product / 2 + 1e-12 * abs(total_costs.min())
    is_possible = total_costs <= total_costs.min() + slack
    first = edges[np.maximum(is_possible.argmax(axis=1) - 1, 0)]
    last = edges[np.minimum(len(edges) - is_possible[:, ::-1].argmax(axis=1), len(edges) - 1)]
    first = np.maximum.accumulate((first - cut_numbers).clip(0)) + cut_numbers
    last = (
        np.minimum.accumulate((last - cut_numbers).clip(None, cell_count - bin_count)[::-1])[::-1]
        + cut_numbers
    )
    return _find_min_cost_cuts(ranks, moments, first, last)


def find_two_means_cut(gaps: Array, ranks: Array, allowed: Array) -> int:
    """Return the inner position that minimizes the 2-means cost, among those in `allowed`."""
    moments = _compute_points_and_moments(gaps, ranks, 2)[1]
    left_shares, sums = _normalize_ranks(ranks)[1:-1], moments[1:-1]
    explained = np.where(
        allowed, sums**2 / left_shares + (moments[-1] - sums) ** 2 / (1 - left_shares), -1
    )
    return int(np.argmax(explained >= explained.max() * (1 - 1e-12))) + 1


def _normalize_ranks(ranks: Array) -> Array:
    """Return `ranks` rescaled to run from 0 to 1."""
    shares = ranks - ranks[0]
    return np.asarray(np.divide(shares, shares[-1], out=shares))


def _compute_points_and_moments(gaps: Array, ranks: Array, bin_count: int) -> tuple[Array, Array]:
    """Return centered points and their cumulative weighted sum, scaled to preserve precision."""
    max_gap = _compute_gap_limit(gaps, ranks, bin_count)
    points, moments = np.empty(len(ranks) - 1), np.empty(len(ranks))
    _fill_points_and_moments(gaps, ranks, max_gap, points, moments)
    return points, moments


def _compute_gap_limit(gaps: Array, ranks: Array, bin_count: int) -> float:
    """Return a width to which gaps can be clipped without changing the optimal cuts.

    An extreme gap is always cut. Unclipped, its square would make the differences within clusters
    smaller than the rounding error.
    """
    widths = gaps / (max_gap := float(gaps.max()))
    if widths.sum() >= 4 * bin_count:
        return max_gap
    widths.partition(-(bin_count - 1))
    min_share = max(np.diff(ranks).min() / (ranks[-1] - ranks[0]), 1e-16)
    relative_limit = float(2 * widths[: -(bin_count - 1)].sum() / np.sqrt(min_share))
    return max_gap * relative_limit if 0 < relative_limit < 1 else max_gap


@kernel(read_only_count=2)
def _fill_points_and_moments(
    gaps: Array, ranks: Array, max_gap: float, points: Array, moments: Array
) -> None:
    """Fill `points` and `moments` for `_compute_points_and_moments`."""
    total_weight = ranks[-1] - ranks[0]
    points[0] = point = mean = 0.0
    for index in range(len(gaps)):
        point += min(gaps[index], max_gap) / max_gap
        points[index + 1] = point
        mean += point * ((ranks[index + 2] - ranks[index + 1]) / total_weight)
    moments[0] = moment = 0.0
    for index in range(len(points)):
        points[index] -= mean
        moment += points[index] * ((ranks[index + 1] - ranks[index]) / total_weight)
        moments[index + 1] = moment


def _build_blocks(points: Array, ranks: Array, block_count: int) -> tuple[Array, float]:
    """Return the edges of about `block_count` blocks, and the bound on a block's share * width."""
    initial_edges = np.linspace(0, len(points), block_count // 4).astype(np.intp)
    total_weight = ranks[-1] - ranks[0]
    products = (
        np.diff(ranks[initial_edges])
        / total_weight
        * (points[initial_edges[1:] - 1] - points[initial_edges[:-1]])
    )
    # Clip blocks with an extreme outlier: they are split anyway and would inflate the bound.
    roots = np.sqrt(products)
    max_product = float(np.minimum(roots, 16 * np.median(roots)).sum() / block_count) ** 2
    edges = np.empty(2 * block_count + 1, np.intp)
    while (
        edge_count := _fill_block_edges(points, ranks, max_product * total_weight, edges)
    ) > 2 * block_count:
        max_product = max_product * 4 or 1e-30
    return edges[:edge_count], max_product


@kernel(read_only_count=2)
def _fill_block_edges(points: Array, ranks: Array, max_product: float, edges: Array) -> int:
    """Write greedy block edges into `edges` and return their count, or stop when it is full."""
    edges[0], edge_count, start = 0, 1, 0
    for index in range(1, len(points)):
        if (ranks[index + 1] - ranks[start]) * (points[index] - points[start]) > max_product:
            edges[edge_count] = start = index
            edge_count += 1
            if edge_count == len(edges):
                return edge_count
    edges[edge_count] = len(points)
    return edge_count + 1


def _compute_block_costs(ranks: Array, moments: Array, bin_count: int) -> Array:
    """Return the minimum cost up to each edge for 1 to `bin_count - 1` possibly empty clusters."""
    _validate_table_size(8 * bin_count * len(ranks))
    costs = np.empty((bin_count, len(ranks)))
    costs[0] = 0
    _fill_costs(ranks, moments, costs, np.empty(len(ranks), np.int32))
    return costs[1:]


@kernel(read_only_count=2)
def _fill_costs(ranks: Array, moments: Array, costs: Array, choices: Array) -> None:
    zero = int(np.intp(0))  # a literal would compile another specialization of `_add_bin`
    for layer in range(1, len(costs)):
        max_start = len(ranks) - 1 if layer > 1 else 0
        _add_bin(
            ranks, moments, costs[layer - 1], zero, max_start, zero, zero, costs[layer], choices
        )


def _find_min_cost_cuts(ranks: Array, moments: Array, first: Array, last: Array) -> Array:
    """Return the minimum-cost cuts, where cut `i` lies from `first[i]` to `last[i]`."""
    positions = np.empty(len(first), np.intp)
    _validate_table_size(
        _fill_min_cost_cuts(ranks, moments, first, last, positions, MAX_DENSE_CELLS)
    )
    return positions


# The callers create every array, so each is writable and contiguous.
@kernel(read_only_count=0)
def _fill_min_cost_cuts(
    ranks: Array, moments: Array, first: Array, last: Array, positions: Array, max_bytes: int
) -> int:
    return _solve_bounded_cuts(ranks, moments, first, last, positions, max_bytes)


@inline
def _solve_bounded_cuts(
    ranks: Array, moments: Array, first: Array, last: Array, positions: Array, max_bytes: int
) -> int:
    """Run the dynamic program from the left, then backtrack to fill `positions`.

    Returns the size in bytes of its table, and does nothing if that exceeds `max_bytes`. That is
    an argument because numba's cache would not notice a change to another module's constant.
    """
    choice_count = max_width = 1
    for cut in range(len(first)):
        width = last[cut] - first[cut] + 1
        choice_count, max_width = choice_count + width, max(max_width, width)
    if 4 * choice_count > max_bytes:
        return 4 * choice_count
    choices, costs = np.empty(choice_count, np.int32), np.empty((2, max_width))
    end, offset, min_start, max_start, one = len(ranks) - 1, 0, 0, 0, int(np.intp(1))
    costs[1, 0] = 0
    for cut in range(len(first) + 1):
        low, high = (first[cut], last[cut]) if cut < len(first) else (end, end)
        previous_costs, current_costs = costs[1 - cut % 2], costs[cut % 2][: high - low + 1]
        _add_bin(
            ranks,
            moments,
            previous_costs,
            min_start,
            max_start,
            low,
            one,
            current_costs,
            choices[offset:],
        )
        offset, min_start, max_start = offset + len(current_costs), low, high
    offset -= 1
    position = choices[offset]
    for cut in range(len(first) - 1, -1, -1):
        positions[cut] = position
        offset -= last[cut] - first[cut] + 1
        position = choices[offset + position - first[cut]]
    return 4 * choice_count


def _validate_table_size(byte_count: int) -> None:
    if byte_count > MAX_DENSE_CELLS:
        raise InputError(
            "The search for this number of bins and distinct values needs over "
            f"{MAX_DENSE_CELLS / 1e9:g} GB of memory.",
            remedy="Request fewer bins, or round the column.",
        )


@inline
def _add_bin(
    ranks: Array,
    moments: Array,
    previous_costs: Array,
    min_start: int,
    max_start: int,
    first_stop: int,
    min_cells: int,
    costs: Array,
    choices: Array,
) -> None:
    """Add one bin: fill `costs` and `choices` (its start) for each stop from `first_stop`.

    `previous_costs` covers the previous bin's stops from `min_start` to `max_start`. The optimal
    start is monotone in the stop, so each stop is searched only between the starts of two solved
    stops: the middle one first, then the quarters, and so on.
    """
    stop_count, step = len(costs), 1
    while 2 * step <= stop_count:
        step *= 2
    while step:
        for index in range(step - 1, stop_count, 2 * step):
            stop = first_stop + index
            low = choices[index - step] if index >= step else min_start
            high = choices[index + step] if index + step < stop_count else max_start
            best_cost, required_cost, choice = np.inf, np.inf, low
            for start in range(np.uint64(low), np.uint64(min(high, stop - min_cells) + 1)):
                weight = ranks[stop] - ranks[start]
                cost = previous_costs[start - np.uint64(min_start)]
                if not len(moments):
                    cost += weight * weight
                elif weight > 0:
                    cost -= (moments[stop] - moments[start]) ** 2 / weight
                if cost < required_cost:
                    best_cost = cost
                    required_cost = cost - 4e-15 * abs(cost)
                    choice = np.intp(start)
            costs[index], choices[index] = best_cost, choice
        step //= 2


def find_dense_regions(
    points: Array, ranks: Array, radius: float, min_weight: float
) -> tuple[Array, Array]:
    """Return the positions between DBSCAN's regions and each region's core point weight.

    A non-core point is assigned to the region of the nearest core point.
    """
    core_bounds, weights = np.empty((2, len(points)), np.int32), np.empty(len(points))
    region_count = _find_regions(
        points, ranks, float(radius), min_weight * (1 - 1e-12), core_bounds, weights
    )
    low, high = points[core_bounds[1, :region_count][:-1]], points[core_bounds[0, 1:region_count]]
    positions = np.searchsorted(points, np.maximum(low / 2 + high / 2, np.nextafter(low, np.inf)))
    return positions, weights[:region_count].copy()


@kernel(read_only_count=2)
def _find_regions(
    points: Array,
    ranks: Array,
    radius: float,
    min_weight: float,
    core_bounds: Array,
    weights: Array,
) -> int:
    """Write each region's first and last core point and core weight; return the region count."""
    start = stop = region_count = 0
    for index in range(len(points)):
        while points[index] - points[start] > radius:
            start += 1
        stop = max(stop, index + 1)
        while (
            ranks[stop] - ranks[start] < min_weight
            and stop < len(points)
            and points[stop] - points[index] <= radius
        ):
            stop += 1
        if ranks[stop] - ranks[start] >= min_weight:
            if (
                not region_count
                or points[index] - points[core_bounds[1, region_count - 1]] > radius
            ):
                core_bounds[0, region_count], weights[region_count] = index, 0.0
                region_count += 1
            core_bounds[1, region_count - 1] = index
            weights[region_count - 1] += ranks[index + 1] - ranks[index]
    return region_count
