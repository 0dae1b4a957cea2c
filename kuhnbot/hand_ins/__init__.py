"""Find a team's hand-in, copy it, build its environment, and check that it runs."""
