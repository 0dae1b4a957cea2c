from .keras_files import load_model
from .network import build_model
from .reader import CardReader, identify
from .recipe import Recipe
from .scoring import evaluate_model
from .training import train_model

__all__ = [
    "CardReader",
    "Recipe",
    "build_model",
    "evaluate_model",
    "identify",
    "load_model",
    "train_model",
]
