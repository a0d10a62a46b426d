"""Exact messages: tables of closed forms, and how to multiply them and eliminate a variable."""
