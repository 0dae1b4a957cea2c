"""Write the match log, read it back, and sum it up for `kuhnbot review`."""
