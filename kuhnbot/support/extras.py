"""Load the large libraries, or say what to install."""

import json
import os
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from textwrap import shorten
from types import ModuleType

from kuhnbot.support.errors import KuhnbotError, reason
from kuhnbot.support.streams import native_messages_hidden

# TensorFlow reads these on import.
_TENSORFLOW_SETTINGS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",  # This stops its reports on the CPU and the missing GPU.
    "TF_ENABLE_ONEDNN_OPTS": "1",  # This halves the training time, and is often off by default.
}


def require(package: str, extra: str) -> None:
    """If a package is missing, raise an error that says how to install the extra that has it."""
    if find_spec(package) is None:
        raise KuhnbotError(
            f"This needs {package}, from kuhnbot's '{extra}' extra. Install it with:\n"
            f'  python -m pip install "{_requirement(extra)}"'
        )


def load_tensorflow() -> None:
    """Import TensorFlow quietly, or say how to install it."""
    require("tensorflow", "train")
    for name, value in _TENSORFLOW_SETTINGS.items():
        os.environ.setdefault(name, value)
    # This overrides the user's keras.json, because only this back end can export to LiteRT.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    import_native("tensorflow", "TensorFlow")
    import keras

    # These override keras.json too. The features are float32, and their channels come last.
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")
    keras.config.set_image_data_format("channels_last")


def import_native(module: str, title: str) -> ModuleType:
    """Import a library that needs the system's C++ runtime, which Windows may lack."""
    try:
        with native_messages_hidden():
            return import_module(module)
    except (ImportError, OSError) as error:
        cause = shorten(reason(error), 200)
        raise KuhnbotError(
            f"Cannot load {title}: {cause}\n"
            "On Windows it needs MSVCP140.dll. Install Microsoft's Visual C++ Redistributable:\n"
            "  https://aka.ms/vs/17/release/vc_redist.x64.exe"
        ) from error


def without_notebook_plots(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables to change, so that Matplotlib works outside a notebook.

    A notebook tells every command that it starts to draw with a module that only the notebook has.
    """
    is_from_a_notebook = variables.get("MPLBACKEND", "").startswith(("module://", "inline"))
    return {"MPLBACKEND": "agg"} if is_from_a_notebook else {}


def _requirement(extra: str) -> str:
    """Return what to give pip, so that it installs the extra from where kuhnbot came from.

    The bare name is not enough, because a package index may hold a stranger's 'kuhnbot'.
    """
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("kuhnbot").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return f".[{extra}]"
    scheme = f"{origin['vcs_info']['vcs']}+" if "vcs_info" in origin else ""
    return f"kuhnbot[{extra}] @ {scheme}{origin['url']}"
