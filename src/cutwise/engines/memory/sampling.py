"""A deterministic sample of a long column. It selects a strategy, and never affects a result."""

from typing import NamedTuple

import numpy as np

from cutwise.aliases import Array
from cutwise.engines.memory.rows import Rows

# A golden-ratio sequence, because a fixed stride can resonate with periodic data.
_SAMPLE_POSITIONS = np.sort(np.arange(2048) * 0.618033988749895 % 1)


class KeySample(NamedTuple):
    """The ascending distinct values of a sample of `size` regular rows, and their frequencies."""

    values: Array
    frequencies: Array
    size: int

    @classmethod
    def from_rows(cls, rows: Rows) -> KeySample:
        indices = (_SAMPLE_POSITIONS * len(rows.keys)).astype(np.intp)
        keys = rows.keys.take(indices)
        is_regular = keys == keys
        if rows.excluded_mask is not None:
            is_regular &= ~rows.excluded_mask.take(indices)
        values, frequencies = np.unique(keys := keys[is_regular], return_counts=True)
        return cls(values, frequencies, len(keys))

    @property
    def regular_share(self) -> float:
        return self.size / len(_SAMPLE_POSITIONS)

    @property
    def max_share(self) -> float:
        """The share of all sampled rows that have the most frequent value, or are irregular."""
        return max(self.frequencies.max(initial=0) / len(_SAMPLE_POSITIONS), 1 - self.regular_share)

    @property
    def is_mostly_tied(self) -> bool:
        return 2 * len(self.values) < self.size

    def estimate_distinct_count(self) -> float:
        """Return Chao's estimate for the column, which tends to be too low on skewed ties."""
        single_count, double_count = (np.count_nonzero(self.frequencies == n) for n in (1, 2))
        return len(self.values) + float(single_count * (single_count - 1) / (2 * double_count + 2))

    def find_frequent_values(self, min_share: float) -> Array:
        """Return the ascending values that each make up at least `min_share` of the sample."""
        return self.values.compress(self.frequencies >= min_share * self.size)
