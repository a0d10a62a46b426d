"""Exact closed forms: products of powers of sums, cancelled and factored in FLINT, to and from sympy."""
