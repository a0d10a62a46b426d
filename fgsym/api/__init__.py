"""The Python API: sympy expressions in, sympy expressions out."""

from fgsym.api.derivation import Derivation, Table
from fgsym.api.model import Model, load

__all__ = ["Derivation", "Model", "Table", "load"]
