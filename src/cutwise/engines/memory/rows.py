"""The rows of an ordered column, which are copied without the irregular ones only on demand."""

import math
from functools import cached_property

import numpy as np

from cutwise.aliases import Array
from cutwise.engines.memory.kernels import KeyScan, contains_nan, drop_excluded_keys, scan_keys
from cutwise.inputs.target import TargetData


class Rows:
    """Keys with their target data. A row is *regular* unless it is NaN or in `excluded_mask`.

    `center` is subtracted from a regression target.
    """

    def __init__(
        self, keys: Array, target_data: TargetData, excluded_mask: Array | None, center: float
    ) -> None:
        self.keys, self.target_data = keys, target_data
        self.excluded_mask, self.center = excluded_mask, center

    def take(self, rows: Array | slice) -> Rows:
        mask = None if self.excluded_mask is None else self.excluded_mask[rows]
        return Rows(self.keys[rows], self.target_data.take(rows), mask, self.center)

    @cached_property
    def _key_scan(self) -> KeyScan:
        return scan_keys(self.keys, self.excluded_mask)

    @cached_property
    def _irregular_mask(self) -> Array | None:
        keys, mask = self.keys, self.excluded_mask
        if keys.dtype.kind != "f" or not len(keys):
            return mask
        if not (self._key_scan.has_nan if "_key_scan" in vars(self) else contains_nan(keys)):
            return mask
        return np.asarray(np.isnan(keys) if mask is None else mask | np.isnan(keys))

    def count_regular(self) -> int:
        """Return the number of regular rows, without copying them."""
        mask = self._irregular_mask
        return len(self.keys) - (0 if mask is None else int(np.count_nonzero(mask)))

    @cached_property
    def regular(self) -> tuple[Array, TargetData]:
        """The keys and target data of the regular rows."""
        keys, mask = self.keys, self._irregular_mask
        if mask is None:
            return keys, self.target_data
        if self.target_data.is_empty:
            return drop_excluded_keys(keys, mask), self.target_data
        rows = np.flatnonzero(~mask)
        return keys.take(rows), self.target_data.take(rows)

    @cached_property
    def finite(self) -> tuple[Array, TargetData]:
        """The keys and target data of the regular rows that are finite."""
        keys, target_data = self.regular
        if keys.dtype.kind == "f" and len(keys) and not np.isfinite(self._key_scan[:2]).all():
            rows = np.flatnonzero(np.isfinite(keys))
            return keys.take(rows), target_data.take(rows)
        return keys, target_data

    def find_extent(self) -> tuple[float, float] | None:
        """Return the minimum and maximum finite keys, or None if there are none."""
        excluded_count = 0 if self.excluded_mask is None else np.count_nonzero(self.excluded_mask)
        if excluded_count == len(self.keys):
            return None
        low, high, _ = self._key_scan
        if math.isfinite(low) and math.isfinite(high):
            return low, high
        return scan_keys(keys)[:2] if len(keys := self.finite[0]) else None
