"""Fitting an estimator's weights to texts whose true size is known (chapter 01)."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from course_lib.messages.validation import check_text
from course_lib.teaching.samples import Sample

_CLASSES = {
    "Chinese": re.compile("[\u3400-\u4dbf\u4e00-\u9fff]"),
    "digit": re.compile("[0-9]"),
    "punctuation": re.compile(r"[!-/:-@\[-`{-~]"),
    "space": re.compile(r"\s"),
}


def fit_weights(
    samples: Sequence[Sample], classes: Collection[str] = ("Chinese", "digit", "punctuation")
) -> dict[str, float]:
    """Tokens per character for each class and for "other", by least squares on relative error."""
    if not samples or any(sample.tokens <= 0 for sample in samples):
        raise ValueError("samples must hold at least one text, and each must have some tokens")
    counts = [_count_classes(sample.text, classes) for sample in samples]
    for name in counts[0]:
        if not any(count[name] for count in counts):
            raise ValueError(f"no sample has a character of class {name!r} to fit its weight to")
    # Dividing by the true size makes every target 1, so a long text counts no more than a short.
    rows = [[n / s.tokens for n in c.values()] for c, s in zip(counts, samples, strict=True)]
    import numpy as np  # Here, because it is slow to import and nothing else needs it.

    weights = np.linalg.lstsq(np.array(rows), np.ones(len(rows)), rcond=None)[0]
    return dict(zip(counts[0], map(float, weights), strict=True))


def weighted_estimate(text: str, weights: Mapping[str, float]) -> int:
    """The size of `text` by the weights that `fit_weights` found."""
    check_text(text=text)
    if "other" not in weights:
        raise ValueError("weights needs an entry 'other', for the characters in no class")
    counts = _count_classes(text, [name for name in weights if name != "other"])
    return max(math.ceil(math.fsum(weights[name] * count for name, count in counts.items())), 0)


def _count_classes(text: str, classes: Collection[str]) -> dict[str, int]:
    for name in classes:
        if name not in _CLASSES:
            raise ValueError(f"there is no class {name!r}; try {', '.join(_CLASSES)}")
    counts = {name: len(_CLASSES[name].findall(text)) for name in classes}
    return counts | {"other": len(text) - sum(counts.values())}
