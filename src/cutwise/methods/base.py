"""Base classes of the methods: parameter validation and the interface that returns cuts."""

import inspect
import math
import re
from abc import ABCMeta, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import Argument, InputError, InputTypeError, suggest_name
from cutwise.inputs.column import Category
from cutwise.inputs.domain import ExactValue
from cutwise.inputs.target import TASKS, Target
from cutwise.limits import MAX_BINS
from cutwise.records.cuts import CutOptions, select_gap_cuts
from cutwise.records.summary import Source, Summary

CLASSIFICATION_TASKS = ("binary", "multiclass")
_TRANSIENT_CUTS = CutOptions(is_transient=True)


@cache
def _get_parameter_names(method_class: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names of all parameters, and of those without a default."""
    parameters = fields(method_class)
    required_names = tuple(
        field.name
        for field in parameters
        if field.init and field.default is MISSING and field.default_factory is MISSING
    )
    return tuple(field.name for field in parameters), required_names


@cache
def _bind_names(method_class: Any, argument_count: int, *keywords: str) -> frozenset[str]:
    """Return the parameters that a call sets. Raise `TypeError` if the call is invalid."""
    signature = inspect.signature(method_class.__init__)
    bound = signature.bind_partial(*[None] * (argument_count + 1), **dict.fromkeys(keywords))
    return frozenset(bound.arguments)


class _MethodMeta(ABCMeta):
    """Validate constructor arguments, and record which parameters were passed explicitly."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        names, required_names = _get_parameter_names(cls)
        for name in keywords.keys() - names:
            raise InputTypeError(
                f"{cls.__name__} has no parameter {name!r}.",
                parameter=name,
                value=keywords[name],
                remedy=f"Valid parameters: {', '.join(names) or 'none'}.",
            )
        try:
            bound = _bind_names(cls, len(arguments), *keywords)
        except TypeError as error:
            raise InputTypeError(f"{cls.__name__}({', '.join(names)}): {error}.") from None
        for name in required_names:
            if name not in bound:
                raise InputTypeError(
                    f"{cls.__name__} is missing a required argument: {name!r}.",
                    parameter=name,
                    remedy=t"Pass {Argument(name, method=cls.__name__)}.",
                )
        method = super().__call__(*arguments, **keywords)
        method._set_field("_explicit_parameters", tuple(name for name in names if name in bound))
        return method


@dataclass(frozen=True, repr=False)
class Method(metaclass=_MethodMeta):
    """The immutable base class of all methods. Its dataclass fields are the parameters."""

    tasks: ClassVar[tuple[str, ...]] = ()  # supported target tasks; empty if unsupervised
    needs_target: ClassVar[bool] = False
    _explicit_parameters: ClassVar[tuple[str, ...]]

    @abstractmethod
    def find_cuts(self, source: Source, cut_options: CutOptions) -> list[ExactValue]:
        """Return the ascending inner cuts of the ordered column `source`."""

    def find_thresholds(self, source: Source) -> tuple[Array, int]:
        """Return keys that split the rows of `source` as the default cuts do, and the bin count.

        `source` has at least one value.
        """
        cuts = self.find_cuts(source, _TRANSIENT_CUTS)
        return source.scale.to_thresholds(cuts, False), len(cuts) + 1

    @classmethod
    def get_name(cls) -> str:
        """Return the snake-case name that selects this method, such as `"equal_width"`."""
        class_name = cls.__name__.replace("ChiMerge", "Chimerge")
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", class_name).lower()

    def validate_target(self, target: Target | None) -> None:
        """Raise `InputError` if `target` is required but None, or its task is unsupported."""
        if target is None and self.needs_target:
            raise InputError(
                f"{type(self).__name__} needs a target.",
                parameter="target",
                remedy=t"Pass {Argument('target')}, or choose an unsupervised method such as "
                t"EqualFrequency.",
            )
        if target is None or not self.tasks or target.task in self.tasks:
            return
        if target.classes:
            raise InputError(
                f"{type(self).__name__} needs a {' or '.join(self.tasks)} target, "
                f"not {target.task}.",
                parameter="target",
            )
        if target.task == "poisson":
            raise InputError(
                t"{type(self).__name__} needs a target of classes, but with "
                t"{Argument('exposure')} the target is a count of events.",
                parameter="method",
                remedy="Use Auto, Optimal or Entropy, which fit a Poisson likelihood.",
            )
        raise InputError(
            f"{type(self).__name__} needs a target of classes, but the target is numeric.",
            parameter="target",
            remedy=t"Pass {Argument('task', 'multiclass')} if its values are classes, or use "
            t"Auto, Optimal or Entropy.",
        )

    def bind_categories(
        self, categories: Sequence[Category], is_regular: Array, is_ordered: bool, is_shared: bool
    ) -> Self:
        """Return the method to run on the indices of the `categories` that `is_regular` selects.

        A method whose parameters name values of the column overrides this to translate them.
        `is_shared` says that the method was chosen for a whole table, not for this column.
        """
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. `deep` exists for scikit-learn and has no effect."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **changes: Any) -> Self:
        """Return a copy with the parameters in `changes` replaced. This object is unchanged."""
        return type(self)(
            **{name: getattr(self, name) for name in self._explicit_parameters} | changes
        )

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        arguments = (str(self._get_argument(name)) for name in self._explicit_parameters)
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _get_argument(self, name: str) -> Argument:
        """Return parameter `name` and its value as a reference for an error message."""
        return Argument(name, _to_display_value(getattr(self, name), name), type(self).__name__)

    def _set_field(self, name: str, value: Any) -> None:
        """Set a field of the frozen dataclass. Only `__post_init__` may call this."""
        object.__setattr__(self, name, value)

    def _make_parameter_error(self, name: str, expected: str) -> InputError:
        argument = self._get_argument(name)
        return InputError(t"{type(self).__name__}: {name} must be {expected}; got {argument}.")

    def _check_count(self, name: str, minimum: int = 1, optional: bool = False) -> None:
        """Require parameter `name` to be an integer >= `minimum`, or None if `optional`."""
        value = getattr(self, name)
        if value is None and optional:
            return
        maximum = MAX_BINS if name.endswith("bins") else math.inf
        if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value):
            raise self._make_parameter_error(name, f"an integer of at least {minimum}")
        if int(value) > maximum:
            raise self._make_parameter_error(name, f"at most {maximum:,}")
        self._set_field(name, int(value))

    def _check_number(
        self, name: str, low: float, high: float, expected: str, optional: bool = False
    ) -> None:
        """Require parameter `name` to be from `low` to `high`, or None if `optional`.

        `expected` describes the valid values in the error message.
        """
        value = getattr(self, name)
        if value is None and optional:
            return
        if (
            isinstance(value, bool)
            or not isinstance(value, Real)
            or not low <= float(value) <= high
        ):
            raise self._make_parameter_error(name, expected)
        self._set_field(name, int(value) if isinstance(value, Integral) else float(value))

    def _check_share(self, *names: str) -> None:
        """Require each parameter in `names` to be None or from 0 to 1; a maximum must exceed 0."""
        for name in names:
            minimum = 1e-12 if name.startswith("max") else 0
            self._check_number(name, minimum, 1, "a share of the rows, such as 0.05", optional=True)

    def _check_choice(self, name: str, choices: tuple[str | None, ...]) -> None:
        """Require parameter `name` to be one of `choices`."""
        value = getattr(self, name)
        if not (isinstance(value, str | None) and value in choices):
            raise InputError(
                t"{self._get_argument(name)} is not known.", remedy=suggest_name(value, choices)
            )

    def _check_order(self, lower: str, upper: str) -> None:
        """Require parameter `lower` not to exceed parameter `upper`, unless either is None."""
        low, high = getattr(self, lower), getattr(self, upper)
        if low is not None and high is not None and low > high:
            raise InputError(
                t"{type(self).__name__}: {self._get_argument(lower)} must not exceed "
                t"{self._get_argument(upper)}."
            )

    def _check_list(self, name: str) -> None:
        """Require parameter `name` to be None or a non-text iterable, and store it as a tuple."""
        if (value := getattr(self, name)) is not None:
            if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
                raise self._make_parameter_error(name, "a list")
            self._set_field(name, tuple(map(_to_python_number, value)))


def _to_python_number(value: Any) -> Any:
    """Convert a NumPy number to the Python number with the same decimal representation."""
    is_scalar = not hasattr(value, "__len__")
    kind = getattr(getattr(value, "dtype", None), "kind", None) if is_scalar else None
    return float(str(value)) if kind == "f" else int(value) if kind in ("i", "u") else value


def _to_display_value(value: Any, name: str) -> Any:
    """Convert stored tuples back to lists for display. `range` stays a tuple."""
    if isinstance(value, tuple) and name != "range":
        return [_to_display_value(item, name) for item in value]
    return value


@dataclass(frozen=True, repr=False)
class Search(Method):
    """Base class of methods that select cuts among the gaps between observed values.

    A subclass implements `search`.
    """

    @abstractmethod
    def search(self, source: Source) -> Summary:
        """Return the summary coarsened to the selected bins. `source` has at least one value."""

    def find_cuts(self, source: Source, cut_options: CutOptions) -> list[ExactValue]:
        if source.is_empty:
            return []
        return select_gap_cuts(self._search_and_validate(source), source, cut_options)

    def find_thresholds(self, source: Source) -> tuple[Array, int]:
        keys = self._search_and_validate(source).low[1:]
        if len(keys) and keys[-1] == math.inf:  # no cut separates it from the largest float
            return super().find_thresholds(source)
        return keys, len(keys) + 1

    def _search_and_validate(self, source: Source) -> Summary:
        bins = self.search(source)
        if not isinstance(bins, Summary) or np.count_nonzero(bins.low > bins.high):
            raise InputError(
                f"{type(self).__name__}.search must return a Summary that is cut at ascending "
                "positions, without repeats."
            )
        return bins


@dataclass(frozen=True, repr=False)
class Supervised(Search):
    """Base class of searches that require a target. `tasks` lists the supported tasks."""

    tasks: ClassVar[tuple[str, ...]] = TASKS
    needs_target: ClassVar[bool] = True

    def get_rare_mask(self, source: Source) -> Array:
        """Return a mask of the categories to pool before categories are sorted by target rate."""
        return source.summary.weights < min(10, 0.01 * source.weight)


def validate_bin_count(function_name: str, value: Any) -> int:
    """Return the `n_bins` argument of `function_name` as an int, or raise `InputError`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 0 < int(value) <= MAX_BINS:
        raise InputError(
            t"{function_name}: n_bins must be an integer from 1 to {MAX_BINS:,}; "
            t"got {Argument('n_bins', value)}."
        )
    return int(value)
