"""Laying graphs out, once, for both TikZ and SVG. Lengths are in ems, and y runs down the page."""
