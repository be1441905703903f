"""From the columns of a table to a matrix of features, in the same way for fitting and for predicting."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from .. import progress
from .._types import Array
from .columns import UNSEEN, Categories, Column
from .recognition import Recognized, recognize
from .table import Table, counted, listed

# The matrix is dense up to this many entries, or if categories make it at most this many times wider.
DENSE_ENTRIES, DENSE_WIDENING = 2 * 10**7, 2


@dataclass
class Roles:
    """The columns whose treatment the user has decided."""

    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()

    def resolve(self, table: Table) -> dict[str, str]:
        roles = {"category": self.categorical, "number": self.numeric, "drop": self.drop}
        return {table.find(name): role for role, names in roles.items() for name in names}


def recognize_all(
    table: Table, roles: dict[str, str], skip: str | None = None
) -> tuple[list[Recognized], dict[str, str]]:
    """The usable columns other than `skip` with their values, and the reason for leaving out each of the rest."""
    usable, left_out = [], {}
    for j, name in enumerate(table.frame.columns):
        progress.report("examining column {:,} of {:,}", j + 1, table.frame.width)
        if name != skip:
            found = "dropped" if roles.get(name) == "drop" else recognize(table, name, roles.get(name))
            if isinstance(found, str):
                left_out[name] = found
            else:
                usable.append(found)
    return usable, left_out


@dataclass
class Encoding:
    """The `columns` that a model uses, and the reason for each that is `left_out`."""

    columns: list[Column]
    left_out: dict[str, str] = field(default_factory=dict)

    @classmethod
    def learn(cls, table: Table, roles: dict[str, str], target: str) -> tuple["Encoding", Any]:
        """The encoding of every column but `target`, and the matrix. What was done goes into the table's notes."""
        usable, left_out = recognize_all(table, roles, target)
        left_out |= {column.name: "constant" for column, values in usable if not column.learn(values)}
        usable = [(column, values) for column, values in usable if column.name not in left_out]
        reasons = listed((f"{name} ({reason})" for name, reason in left_out.items()), 30)
        if not usable:
            raise ValueError(
                f"{table.source} has no column to predict {target!r} from. Left out: {reasons or 'none'}. Add "
                "columns, or keep one with --categorical or --numeric."
            )
        encoding = cls([column for column, _ in usable], left_out)
        if len(set(encoding.features)) < len(encoding.features):
            twice = next(name for name in encoding.features if encoding.features.count(name) > 1)
            raise table.error(twice, "a feature made from another column has the same name. Rename it.")
        for kind, heading in (
            ("number", "Numbers"),
            ("date", "Dates, counted in days"),
            ("category", "Categories"),
        ):
            if names := [_label(column) for column in encoding.columns if column.kind == kind]:
                table.notes.append(f"{heading}: {listed(names)}.")
        if left_out:
            table.notes.append(f"Left out: {reasons}.")
        return encoding, encoding.assemble(table, [values for _, values in usable])

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    @property
    def groups(self) -> Array:
        """The index of the column that each feature comes from."""
        return np.repeat(np.arange(len(self.columns)), [len(column.features) for column in self.columns])

    def apply(self, table: Table) -> Any:
        """The matrix of another table, whose columns are matched by name."""
        try:
            names = [table.find(column.name) for column in self.columns]
        except ValueError as error:
            raise ValueError(f"{error} The model needs that column: add or rename it.") from None
        return self.assemble(
            table, [column.read(table, name) for column, name in zip(self.columns, names, strict=True)]
        )

    def assemble(self, table: Table, values: list[Array]) -> Any:
        pairs = list(zip(self.columns, values, strict=True))
        table.notes += _repairs(pairs)
        blocks = (column.encode(each) for column, each in pairs)
        n, p = table.frame.height, len(self.features)
        if n * p > DENSE_ENTRIES and p > DENSE_WIDENING * len(pairs):
            return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr").T
        matrix, start = np.empty((p, n)), 0
        for block in blocks:
            matrix[start : start + block.shape[0]] = (
                block if isinstance(block, np.ndarray) else block.toarray()
            )
            start += block.shape[0]
        return matrix.T


def _label(column: Column) -> str:
    if isinstance(column, Categories):
        return f"{column.name} ({len(column.labels)})"
    unit = {"": "", "%": " (percent, as a fraction)"}.get(column.unit, f" (in {column.unit})")
    return column.name + unit


def _repairs(pairs: list[Recognized]) -> list[str]:
    """What encoding does about the cells that it cannot take as they are."""
    found: dict[str, list[str]] = {}
    for column, values in pairs:
        gaps = column.gaps(values)
        if not isinstance(column, Categories):
            cases = {"Missing values filled with the column's mean": gaps}
        elif len(column.shares) > len(column.labels):
            cases = {
                "Missing values kept as a category": gaps,
                "Unseen categories given the average effect": values == UNSEEN,
            }
        else:
            cases = {"Unseen categories given the average effect": values < 0}
        for text, mask in cases.items():
            if count := int(np.count_nonzero(mask)):
                found.setdefault(text, []).append(f"{column.name} ({counted(count, 'row')})")
    return [f"{text}: {listed(names)}." for text, names in found.items()]
