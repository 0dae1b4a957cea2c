"""Build, train, measure and use the network that reads a card.

A *reader* is a trained network, ready to use. Only the Keras functions import TensorFlow, and only
when they are called.

    network.py      build_model
    training.py     train_model
    keras_files.py  load_model
    reader.py       CardReader, identify
    scoring.py      evaluate_model
    exam.py         the fixed cards on which all readers are compared
    pipeline.py     all that `kuhnbot train` does
"""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `kuhnbot --help` starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
