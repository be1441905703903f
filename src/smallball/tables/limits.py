"""Limits on size, checked before the memory is claimed."""

import psutil

MOST_COLUMNS, MOST_CATEGORIES, MOST_CLASSES = 200_000, 10_000, 100
# The peak of memory for each cell, from reading through to fitting. A workbook's cells are Python objects.
CELL_BYTES, WORKBOOK_CELL_BYTES = 40, 150


def require_room(source: str, rows: float, columns: int, cell_bytes: float = CELL_BYTES) -> None:
    """Refuse a table that this machine cannot hold."""
    if columns > MOST_COLUMNS:
        raise ValueError(
            f"{source} has {columns:,} columns, above the limit of {MOST_COLUMNS:,}: fit it from Python."
        )
    needed, memory = rows * columns * cell_bytes, psutil.virtual_memory().total
    if needed > memory:
        raise ValueError(
            f"{source} has about {rows:,.0f} rows of {columns:,} columns, which need {needed / 1e9:,.1f} GB, "
            f"above the limit of this machine's {memory / 1e9:,.1f} GB: use part of it, or Dask from Python."
        )
