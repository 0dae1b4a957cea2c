"""This package draws card images, removes their noise and reads their rank.

A *card* here is an array of 32 x 32 grey pixels, and a *stack* is an array of cards. *Noise* is the
share of a card's pixels that were replaced by a random grey. The letter is the *ink*, and the white
around it is the *paper*.

Start with `reader.py`. `pictures/` finds a card in an image file, and `training/` makes the
network.
"""
