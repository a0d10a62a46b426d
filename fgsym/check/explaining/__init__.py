"""Finding the mistake that reproduces a wrong claim."""
