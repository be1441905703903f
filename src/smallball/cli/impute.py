"""``smallball impute``."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import polars as pl

from .. import progress
from .._types import Array
from ..estimators.imputer import Imputer
from ..tables import Table, check_writable, read_table, write_table
from ..tables.columns import Categories, Column, Dates
from ..tables.encoding import each_column
from ..tables.limits import require_room
from ..tables.recognition import Recognized, recognize
from ..tables.table import counted, listed
from .options import check_outputs, reading, roles
from .output import say

# A column with more categories than this neither helps nor is filled.
MOST_CATEGORIES = 50


def run(options: Namespace) -> None:
    check_outputs({"--out": options.out}, options.data)
    table = read_table(options.data, reading(options), verbatim=True)
    check_writable(options.out, table)
    forced, names = roles(options).resolve(table), table.frame.columns
    usable, left_out = [], {}
    found = each_column(table, lambda table, name: recognize(table, name, forced.get(name)), names)
    for name, each in zip(names, found, strict=True):
        if isinstance(each, str) or _width(each[0]) > MOST_CATEGORIES:
            left_out[name] = each if isinstance(each, str) else "many categories"
        else:
            usable.append(each)
    if not usable:
        raise ValueError(
            f"{table.source} has no numbers, dates or categories: name some with --numeric or --categorical."
        )

    filled, counts = [], {}
    for (column, values), guesses in zip(usable, _complete(table, usable), strict=True):
        if len(rows := np.flatnonzero(column.gaps(values))):
            filled.append(_fill(table, column, rows, guesses))
            counts[column.name] = len(rows)
    # Cells of a text file go back as they came. Text from a typed file must not turn into a formula.
    write_table(
        options.out,
        replace(table, frame=table.frame.with_columns(filled)),
        table.frame.columns if table.separator else (),
    )

    lines = [f"{table.source}: {table.frame.height:,} rows, {table.frame.width:,} columns.", *table.notes]
    if counts:
        lines.append(f"Filled: {listed((f'{name} ({count:,})' for name, count in counts.items()), 30)}.")
    if left_out:
        lines.append(
            f"Left as they are: {listed((f'{name} ({why})' for name, why in left_out.items()), 30)}."
        )
    say("\n  ".join(lines), f"{counted(sum(counts.values()), 'cell')} filled, and written to {options.out}.")


def _width(column: Column) -> int:
    return len(column.labels) if isinstance(column, Categories) else 1


def _complete(table: Table, usable: list[Recognized]) -> list[Array]:
    """Each column without gaps. Categories are completed as indicators, of which the largest wins."""
    if not any(column.gaps(values).any() for column, values in usable):
        return [values for _, values in usable]
    widths = [_width(column) for column, _ in usable]
    require_room(table.source, table.frame.height, sum(widths), 100)
    blocks = [
        np.where(values[:, None] < 0, np.nan, values[:, None] == np.arange(width))
        if isinstance(column, Categories)
        else values[:, None]
        for (column, values), width in zip(usable, widths, strict=True)
    ]
    progress.stage("filling the gaps")
    completed = np.split(Imputer(clip=True).fit_transform(np.hstack(blocks)), np.cumsum(widths)[:-1], axis=1)
    return [
        block.argmax(axis=1) if isinstance(column, Categories) else block[:, 0]
        for (column, _), block in zip(usable, completed, strict=True)
    ]


def _fill(table: Table, column: Column, rows: Array, completed: Array) -> pl.Series:
    """The column with its gaps at `rows` filled, in its own type and style."""
    cells, guesses = table.frame[column.name], completed[rows]
    if column.kind == "number":
        # Digits beyond a thousandth of the spread say nothing.
        digits = 0 if cells.dtype.is_integer() else 3 - int(np.floor(np.log10(completed.std() or 1e-12)))
        guesses = guesses.round(max(digits, 0))
    new = pl.Series(column.spell(guesses))
    if isinstance(column, Dates) and cells.dtype != pl.String:
        new = new.str.to_date()
    elif cells.dtype == pl.Boolean:
        new = new == "true"
    elif cells.dtype == pl.Time:
        new = new.str.to_time()
    elif cells.dtype.is_numeric():
        new = new.cast(pl.Float64)
    places = pl.repeat(None, len(cells), dtype=pl.UInt32, eager=True).scatter(rows, np.arange(len(rows)))
    return new.cast(cells.dtype).gather(places).fill_null(cells).alias(column.name)
