"""This package holds general helpers, such as errors, files and statistics, and no poker."""
