"""Checking hand calculations: reading claims, deciding them, and explaining the wrong ones."""
