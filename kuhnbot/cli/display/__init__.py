"""What draws and words things for a person."""
