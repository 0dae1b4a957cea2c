"""Open image files, and find the card in a picture that holds other things too."""
