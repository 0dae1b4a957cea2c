import numpy as np


def extract_features(img):
    return np.asarray(img.resize((4, 4)), float).ravel() / 255
