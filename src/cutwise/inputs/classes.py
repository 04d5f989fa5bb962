"""The classes of a target: encoding, order, the event and detection of mistyped labels."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import Argument, InputError, suggest_name
from cutwise.inputs.column import (
    Category,
    Column,
    OrderedColumn,
    get_category_sort_key,
    to_category,
)
from cutwise.inputs.scale import INTEGER_SCALE
from cutwise.inputs.text import parse_boolean, parse_number
from cutwise.limits import MAX_CLASSES

# With more distinct values than this, an integer target is inferred to be a regression target.
_MAX_INFERRED_INTEGER_CLASSES = 20
_EVENT_LABELS = frozenset({"1", "1.0", "true", "yes", "y", "是", "bad", "坏"})


def factorize_classes(
    column: Column, is_classification: bool
) -> tuple[Array, Sequence[Category]] | None:
    """Return each row's label index and the labels, or None for a regression target.

    `is_classification` is true if the caller chose the task, and false to infer it.
    """
    if isinstance(column, OrderedColumn):
        keys, domain = column.keys, column.scale.domain
        if not domain.is_number and not is_classification:
            raise InputError(
                f"A target cannot hold {domain.family}s.",
                parameter="target",
                remedy="Use numbers or class labels.",
            )
        if not is_classification and len({*keys[:256].tolist()}) > _MAX_INFERRED_INTEGER_CLASSES:
            return None
        if column.scale == INTEGER_SCALE and np.bitwise_or.reduce(keys) == 1:  # only 0 and 1
            return keys.astype(np.uint16), range(2)
        if column.scale == INTEGER_SCALE or (domain.is_float and column.scale.is_integral(keys)):
            low, high = keys.min().item(), keys.max().item()
            if np.isinf([low, high]).any():
                return None
            if high - low < (MAX_CLASSES if is_classification else _MAX_INFERRED_INTEGER_CLASSES):
                codes = (keys - low if low else keys).astype(np.uint16)
                return codes, range(int(low), int(high) + 1)
        distinct_count = len(np.unique(keys))
        has_integer_labels = (
            distinct_count <= _MAX_INFERRED_INTEGER_CLASSES and column.scale.is_integral(keys)
        )
        if not (is_classification or has_integer_labels or distinct_count == 2):
            return None
    categorical = column.to_categorical()
    return categorical.codes, categorical.categories


def order_classes(
    class_weights: Mapping[Category, float], task: str | None, event: object
) -> tuple[Category, ...]:
    """Return the validated classes: the non-event then the event if binary, otherwise sorted.

    The default event is 1 or a label with that meaning, and otherwise the rarer class.
    """
    if len(class_weights) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(class_weights):,} classes; the limit is {MAX_CLASSES:,}.",
            parameter="target",
            remedy=t"For a quantity, pass numbers with {Argument('task', 'regression')}.",
        )
    classes = sorted(class_weights, key=get_category_sort_key)
    if len(classes) == 1:
        raise InputError(
            f"The target has only one class, {classes[0]!r}.",
            parameter="target",
            value=classes[0],
            remedy="Pass rows of at least two classes, or fit without a target.",
        )
    if (
        len(classes) > 2
        and task != "multiclass"
        and len({*map(normalize_label, classes)} - {""}) == 2
    ):
        raise make_mistyped_class_error({label: class_weights[label] for label in classes})
    if len(classes) > 2 or task == "multiclass":
        if task == "binary" or event is not None:
            argument = Argument("task", task) if event is None else Argument("event", event)
            raise InputError(
                t"{argument} requires a binary target; got a multiclass target with "
                t"{len(classes)} classes, such as {classes[:5]}.",
                remedy=t"Recode it as two classes, or omit {Argument('event')} and "
                t"{Argument('task')}.",
            )
        return tuple(classes)
    first, last = classes
    if event is None:
        is_first_rarer = class_weights[first] < class_weights[last] * (1 - 1e-12)
        events = [label for label in classes if normalize_label(label) in _EVENT_LABELS]
        event = events[0] if len(events) == 1 else first if is_first_rarer else last
    elif (event := to_category(event)) not in classes:
        raise InputError(
            t"{Argument('event', event)} is not in the target.", remedy=suggest_name(event, classes)
        )
    return (last, first) if event == first else (first, last)


def make_mistyped_class_error(class_weights: Mapping[Category, float]) -> InputError:
    """Return the error for a target whose classes, except the two largest, appear to be typos."""
    first, second, *suspects = sorted(class_weights, key=lambda label: -class_weights[label])
    remedies = [
        t"Correct the cells, or pass {Argument('task', 'multiclass')} if it has "
        t"{len(class_weights)} classes."
    ]
    if set(class_weights) == set(range(len(class_weights))):
        remedies.append(t"For counts of events, pass {Argument('task', 'poisson')}.")
    return InputError(
        f"{', '.join(map(repr, suspects[:5]))} may be mistyped, in a target of {first!r} and "
        f"{second!r}.",
        parameter="target",
        value=suspects[0],
        remedy=remedies,
    )


def normalize_label(value: object) -> str:
    """Return `value` as text, normalized for case, character width, padding and a final period."""
    return unicodedata.normalize("NFKC", str(value)).casefold().strip().rstrip(" .。")


def match_class_labels(labels: Sequence[Category], classes: Sequence[Category]) -> list[Category]:
    """Return `labels`, with each that spells one of `classes` in another type replaced by it."""

    def parse_label(label: Category) -> Category | None:
        if not isinstance(label, str):
            return label
        return parse_boolean(label) if (number := parse_number(label)) is None else number

    classes_by_value = {parse_label(label): label for label in classes} | {None: None}
    matches = [
        label if label in classes else classes_by_value.get(parse_label(label)) for label in labels
    ]
    matched = [
        label if match is None else match for label, match in zip(labels, matches, strict=True)
    ]
    return matched if len(set(matched)) == len(matched) else list(labels)


def get_class_indices(classes: Sequence[Category], labels: Sequence[Category]) -> list[int]:
    """Return the index in `classes` of each of `labels`. Raise `InputError` if one is absent."""
    class_indices = {label: index for index, label in enumerate(classes)}
    for label in labels:
        if label not in class_indices:
            raise InputError(
                f"The target contains the class {label!r}, which the fit never saw.",
                parameter="target",
                value=label,
                remedy=suggest_name(label, classes),
            )
    return [class_indices[label] for label in labels]
