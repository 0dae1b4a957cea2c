"""The optional dependencies, and the command that installs them."""

import json
import os
from importlib import import_module
from importlib.util import find_spec

from kuhnbot.support.errors import KuhnbotError
from kuhnbot.support.streams import native_messages_hidden

# TensorFlow reads these on import.
_TENSORFLOW_SETTINGS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",  # No reports on the CPU and the missing GPU.
    "TF_ENABLE_ONEDNN_OPTS": "1",  # Off by default on many CPUs, where it halves the training time.
}


def load_tensorflow() -> None:
    """Import it quietly, or say how to install it."""
    if find_spec("tensorflow") is None:
        raise KuhnbotError(
            "This needs tensorflow, from kuhnbot's 'train' extra. Install it with:\n"
            f'  python -m pip install "{_train_requirement()}"'
        )
    for name, value in _TENSORFLOW_SETTINGS.items():
        os.environ.setdefault(name, value)
    with native_messages_hidden():
        import_module("tensorflow")


def _train_requirement() -> str:
    """Name the place that kuhnbot came from: a package index may hold a stranger's 'kuhnbot'."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("kuhnbot").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return ".[train]"
    scheme = f"{origin['vcs_info']['vcs']}+" if "vcs_info" in origin else ""
    return f"kuhnbot[train] @ {scheme}{origin['url']}"
