"""Draw cards, remove their noise, and write and load folders of them.

A *card* here is an array of 32 x 32 grey pixels, and a *stack* is an array of cards. *Noise* is the
share of a card's pixels that were replaced by a random grey. The letter is the *ink*, and the white
around it is the *paper*.

    drawing.py       generate_noisy_image
    features.py      extract_features, which removes the noise
    folders.py       generate_data_set, load_data_set, TRAINING_IMAGE_DIR, TEST_IMAGE_DIR
    training_mix.py  the fresh cards of a training, with the letters of bending.py
    pictures/        image files, and finding the card in a picture
"""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a server loads only the drawing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
