"""Numbers as people write them: 1,234.5 or 1.234,5, (12), 12-, $5, 3 kg, 40%."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from .table import Table
from .text import present


def _digits(mark: str, other: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{2,3}})*[{other} '’]\d{{3}}"
    return rf"^(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"


DIGITS = {"point": _digits(".", ","), "comma": _digits(",", ".")}
PARTS = (
    r"^(?<open>\()?(?<sign>[+-])? ?(?<currency>[A-Z]{0,2}\p{Sc}|[A-Z]{3} )? ?(?<minus>-)?"
    r"(?<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?(?:[eE][+-]?\d+)?)(?<after>-)? ?"
    r"(?<unit>[%°\p{Sc}\p{L}][%°/\p{Sc}\p{L}]{0,11}[23.]?)?(?<close>\))?$"
)
# Reads as a whole number under one decimal mark and as a fraction under the other.
AMBIGUOUS = r"^[1-9]\d{0,2}[.,]\d{3}$"


class Numerals(NamedTuple):
    """`values` is null where a cell is missing or `unread`."""

    values: pl.Series
    unread: pl.Series
    decimal: str | None = None
    unit: str = ""


def marks_in(cells: Iterable[str]) -> set[str]:
    """The decimal marks without which one of `cells` would not be a number."""
    patterns = {mark: re.compile(pattern) for mark, pattern in DIGITS.items()}
    bare = (cell.strip(" -%$€£") for cell in cells if "." in cell or "," in cell)
    fits = ([mark for mark in patterns if patterns[mark].match(cell)] for cell in bare)
    return {marks[0] for marks in fits if len(marks) == 1}


def is_numeral(cell: str) -> bool:
    return any(re.match(pattern, cell.strip().lstrip("+-")) for pattern in DIGITS.values())


def read_numerals(table: Table, name: str, decimal: str | None = None, unit: str | None = None) -> Numerals:
    """Read a column. `decimal` and `unit` are what it had when a model was fitted."""
    cells = table.frame[name]
    if cells.dtype.is_numeric():
        return Numerals(cells.cast(pl.Float64), pl.Series(np.zeros(len(cells), bool)))
    text = present(cells)
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        pointed = text.filter(text.str.contains(".", literal=True)).str.strip_chars_start("+-")
        if (mark := _mark(table, name, pointed, decimal)) != "comma":
            return Numerals(plain, plain.is_null() & text.is_not_null(), mark)

    parts = text.str.normalize("NFKC").str.replace_all("[−–]", "-").str.extract_groups(PARTS).struct.unnest()
    digits = parts["digits"]
    mark = _mark(table, name, digits.filter(digits.str.contains("[.,]")), decimal)
    bare = digits.str.replace_all("[. '’]" if mark == "comma" else "[, '’]", "").str.replace(",", ".")
    units = (parts["currency"].fill_null("") + parts["unit"].fill_null("")).str.strip_chars()
    if unit is None:
        unit = min(units.filter(digits.is_not_null()).mode(), default="")
        agrees = units == unit
    else:
        agrees = units.is_in([unit, ""])
    valid = digits.str.contains(DIGITS[mark or "point"]) & agrees
    valid &= parts["open"].is_null() == parts["close"].is_null()
    negative = pl.any_horizontal(pl.col("open", "minus", "after").is_not_null(), pl.col("sign") == "-")
    size = pl.lit(bare.cast(pl.Float64, strict=False)) / pl.when(units == "%").then(100).otherwise(1)
    number = pl.when(valid).then(pl.when(negative).then(-size).otherwise(size)).when(plain.is_infinite())
    values = parts.select(number.then(plain)).to_series()
    return Numerals(values, values.is_null() & text.is_not_null(), mark, unit)


def _mark(table: Table, name: str, digits: pl.Series, before: str | None) -> str | None:
    """The decimal mark of a column, from its `digits` that hold a point or a comma."""
    if table.reading.decimal or digits.is_empty():
        return table.reading.decimal
    telling = digits.filter(~digits.str.contains(AMBIGUOUS))
    votes = {mark: telling.head(1000).str.contains(pattern).sum() for mark, pattern in DIGITS.items()}
    if votes["point"] != votes["comma"]:
        return max(votes, key=lambda mark: votes[mark])
    # Semicolons suggest decimal commas, so points elsewhere in the file do not settle what a comma means.
    doubtful = table.separator == ";" and table.marks == {"point"} and digits.str.contains(",").any()
    if len(table.marks) == 1 and not doubtful:
        return next(iter(table.marks))
    if before or len(telling) == len(digits):
        return before
    example = digits.filter(digits.str.contains(AMBIGUOUS))[0]
    if "." in example and not table.marks and table.separator != ";":
        return "point"
    raise table.error(
        name,
        "can be read with either decimal mark: add --decimal point or --decimal comma.",
        table.frame[name].str.normalize("NFKC").str.contains(example, literal=True).fill_null(False),
    )
