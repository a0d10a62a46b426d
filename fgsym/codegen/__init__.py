"""From a plan to a standalone numpy module. Numeric answers run the same code."""
