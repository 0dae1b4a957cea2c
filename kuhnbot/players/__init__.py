"""Whoever sits at a table: one interface, one guard, and one function that opens them."""
