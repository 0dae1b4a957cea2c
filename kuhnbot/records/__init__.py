"""This package writes the match log, reads it back, and sums it up for `kuhnbot review`."""
