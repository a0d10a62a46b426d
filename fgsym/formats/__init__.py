"""Readers of model files, one for each format."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from fgsym.errors import InputError, Place, located
from fgsym.files import read_text
from fgsym.model.graph import FactorGraph

# A reader is imported when it is needed. Each has `read(text, file, settings)`.
_READERS = {".fgs": "fgs", ".bif": "bif"}


def read_model(path: Path, settings: Mapping[str, str] | None = None) -> FactorGraph:
    """The model in a file. `settings` gives values to parameters, as text."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _READERS:
        raise InputError(f"a model file must end in {' or '.join(_READERS)}, with or without .gz", Place(str(path)))
    reader = import_module(f"{__name__}.{_READERS[suffix]}")
    graph: FactorGraph = reader.read(read_text(path), str(path), settings or {})
    with located(Place(str(path))):
        if not (graph.variables or getattr(graph, "unset", None)):
            raise InputError("the file declares no variables")
    return graph
