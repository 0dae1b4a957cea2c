"""A user's `extract_features` runs without the rest of its file, and must give the same result."""

import sys

import pytest
from PIL import Image

from kuhnbot.model.code_files import CodeFiles
from kuhnbot.model.own_code import OwnCode
from tests.helpers import write

FILE = """
import numpy as np
import a_slow_library

STEPS = []

{steps}

@a_slow_library.register
class Layer(a_slow_library.Layer):
    pass

def extract_features(img):
    pixels = np.asarray(img, float)
    for step in STEPS:
        pixels = step(pixels)
    return pixels
"""
BY_A_DECORATOR = """
def step(function):
    STEPS.append(function)

@step
def scale(pixels):
    return pixels / 255
"""
BY_A_METHOD = """
@STEPS.append
def scale(pixels):
    return pixels / 255
"""
BY_A_BASE_CLASS = """
class Step:
    def __init_subclass__(cls):
        STEPS.append(cls())

class Scale(Step):
    def __call__(self, pixels):
        return pixels / 255
"""


@pytest.mark.parametrize(
    "steps", [BY_A_DECORATOR, BY_A_METHOD, BY_A_BASE_CLASS], ids=["decorator", "method", "base"]
)
def test_a_step_that_registers_itself_is_run_and_an_unused_library_is_not_imported(steps):
    code = OwnCode(CodeFiles(write("mine.py", FILE.format(steps=steps))))
    assert (code.extract_features(Image.new("L", (32, 32), 255)) == 1).all()


def test_two_users_files_with_the_same_name_stay_apart():
    codes = []
    for team in (1, 2):
        write(f"team{team}/steps/scale.py", f"VALUE = {team}")
        source = "def extract_features(img):\n    from steps.scale import VALUE\n    return [VALUE]"
        codes.append(OwnCode(CodeFiles(write(f"team{team}/model.py", source))))
    assert [code.extract_features(None)[0] for code in codes * 2] == [1, 2, 1, 2]
    assert "steps" not in sys.modules
