"""Derivations for models of any size: recursions along a chain, and products over plates."""
