"""Integrating, summing and maximising a closed form over a variable with an infinite domain."""
