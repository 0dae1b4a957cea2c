"""The built-in strategies, and the one way to name them."""
