"""This package opens image files, and finds the card in a picture that holds other things too."""
