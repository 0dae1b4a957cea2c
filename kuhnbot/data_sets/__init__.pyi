from .drawing import generate_noisy_image
from .features import FEATURE_IMAGE_DIR, extract_features
from .folders import TEST_IMAGE_DIR, TRAINING_IMAGE_DIR, generate_data_set, load_data_set
from .pictures.image_files import save_without_generate

__all__ = [
    "FEATURE_IMAGE_DIR",
    "TEST_IMAGE_DIR",
    "TRAINING_IMAGE_DIR",
    "extract_features",
    "generate_data_set",
    "generate_noisy_image",
    "load_data_set",
    "save_without_generate",
]
