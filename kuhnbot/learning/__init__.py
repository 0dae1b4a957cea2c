"""Learn a strategy, with the solver scoring it exactly as it goes."""
