"""From a graph and a question to ordered steps. A plan uses the structure of a model and never its values."""
