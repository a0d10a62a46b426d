"""Symbolic message passing: closed forms, LaTeX and fast numpy code from one factor graph."""
