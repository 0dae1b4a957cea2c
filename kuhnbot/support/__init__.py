"""What any program needs: expected failures, files, standard streams, extras and intervals."""
