"""Filling a missing number from the other numbers in its row, by linear regression."""

from dataclasses import dataclass

import numpy as np

from .._linalg import slices
from .._types import Array

# Beyond this many columns of numbers, a gap keeps its column's mean.
MOST_RELATED = 300
SAMPLE_ROWS = 5000


@dataclass
class Relations:
    """The `means`, `spreads` and inverse correlation matrix of some columns."""

    means: Array
    spreads: Array
    precision: Array

    @classmethod
    def learn(cls, columns: list[Array], means: Array) -> "Relations | None":
        """From columns whose gaps hold their `means`."""
        if not 1 < len(columns) <= MOST_RELATED:
            return None
        step = -(-len(columns[0]) // SAMPLE_ROWS)
        sample = np.array([column[::step] for column in columns]).T - means
        sample *= np.ptp(sample, axis=0) > 0
        spreads = np.where(sample.any(axis=0), np.sqrt(np.mean(sample**2, axis=0)), 1)
        sample /= spreads
        # The ridge is what a few uncorrelated rows would add. It keeps chance relations out of small tables.
        correlations = (sample.T @ sample + len(columns) * np.eye(len(columns))) / len(sample)
        return cls(means, spreads, np.linalg.inv(correlations))

    def fill(self, columns: list[Array], gaps: dict[int, Array]) -> None:
        """Improve on the means that stand in `columns`. `gaps` has a mask for each column with any."""
        holed = np.array(sorted(gaps))
        masks = np.array([gaps[j] for j in holed])
        incomplete = np.flatnonzero(masks.any(axis=0))
        for part in slices(len(incomplete), len(columns)):
            rows = incomplete[part]
            known = (np.array([column[rows] for column in columns]).T - self.means) / self.spreads
            steps = _steps(
                known @ self.precision[:, holed], masks[:, rows].T, self.precision[np.ix_(holed, holed)]
            )
            for j, step in zip(holed, steps.T, strict=True):
                columns[j][rows] -= step * self.spreads[j]


def _steps(pulls: Array, masks: Array, precision: Array) -> Array:
    """Solve each row's system on its own gaps. Rows with equally many are solved together."""
    steps, counts = np.zeros_like(pulls), masks.sum(axis=1)
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        for part in slices(len(alike), count**2):
            rows, missing = alike[part, None], np.nonzero(masks[alike[part]])[1].reshape(-1, count)
            systems = precision[missing[:, :, None], missing[:, None]]
            steps[rows, missing] = np.linalg.solve(systems, pulls[rows, missing, None])[..., 0]
    return steps
