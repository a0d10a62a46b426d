"""The Python API: sympy expressions in, sympy expressions out."""

from fgsym.api.derivation import Derivation, Table
from fgsym.api.model import Model, load
from fgsym.check.report import Report

__all__ = ["Derivation", "Model", "Report", "Table", "load"]
