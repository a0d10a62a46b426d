"""Variables, parameters, factors and the factor graph.

`variables` and `graph` do not import sympy, so that a numeric network is answered without loading it.
"""
