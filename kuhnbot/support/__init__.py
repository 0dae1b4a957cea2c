"""General helpers, such as errors, files and statistics, and no poker."""
