"""Each class's precisions and recalls, and the numbers that sum them up."""

from typing import NamedTuple

import numpy as np

from tf_roi.families.scoring.settings import Settings


class Curves(NamedTuple):
    """The first range is that of all areas. A class has -1 in a range where it has no object."""

    settings: Settings
    classes: np.ndarray
    precisions: np.ndarray  # [classes, ranges, thresholds, 101]
    recalls: np.ndarray  # [classes, ranges, thresholds, limits]

    @classmethod
    def of_nothing(cls, settings: Settings) -> "Curves":
        shape = 0, 1 + len(settings.area_ranges), len(settings.thresholds)
        return cls(
            settings, np.zeros(0), np.zeros((*shape, 101)), np.zeros((*shape, len(settings.limits)))
        )

    def by_class(self) -> dict[str, np.ndarray]:
        """Each of the numbers, for every class. It is -1 for one that has none."""
        precisions, recalls = self.precisions.mean(3), self.recalls.mean(2)
        sizes = list(enumerate(self.settings.area_ranges, 1))

        def at(threshold: float) -> np.ndarray:
            places = np.flatnonzero(np.abs(np.subtract(self.settings.thresholds, threshold)) < 1e-7)
            return precisions[:, 0, places[0]] if len(places) else np.full(len(precisions), -1.0)

        return {
            "AP": precisions[:, 0].mean(1),
            "AP50": at(0.5),
            "AP75": at(0.75),
            **{f"AP_{size}": precisions[:, i].mean(1) for i, size in sizes},
            **{f"AR{limit}": recalls[:, 0, i] for i, limit in enumerate(self.settings.limits)},
            **{f"AR_{size}": recalls[:, i, -1] for i, size in sizes},
        }

    def means(self) -> dict[str, float]:
        present = {name: own[own >= 0] for name, own in self.by_class().items()}
        return {name: float(own.mean()) if len(own) else -1.0 for name, own in present.items()}
