"""Timings beside the fastest peers. They are run by hand, and are not tests."""
