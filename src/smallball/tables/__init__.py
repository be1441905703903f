"""Tables as people save them: reading, turning columns into features, and writing."""

from .encoding import Encoding, Roles
from .model import TableModel
from .reading import read_table
from .table import Reading, Table
from .writing import check_writable, write_table

__all__ = [
    "Encoding",
    "Reading",
    "Roles",
    "Table",
    "TableModel",
    "check_writable",
    "read_table",
    "write_table",
]
