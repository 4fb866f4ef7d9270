"""Runs ksweep's sweeps, loads their results and selects from dispatch tables."""

from ._command import Error
from .programs import apply
from .results import Results, Winner, load, run
from .table import Pick, Table

__all__ = ["Error", "Pick", "Results", "Table", "Winner", "apply", "load", "run"]
