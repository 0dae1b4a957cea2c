"""Fuzz the code that reads one kind of input, guided by coverage.

It needs atheris, and is not part of the suite. The kinds are the keys of READERS. For example:

python -m tests.fuzz policy -max_total_time=600
"""

import os
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["kuhnbot"]):
    from tests.readers import READERS, read_or_refuse

WORDS = ["NaN", "-Infinity", "1e999", "null", "true", "[]", "{}", "1.0", r"\\ud800", "~", ".py:"]

kind, *flags = sys.argv[1:]
findings = f"-artifact_prefix={Path.cwd()}{os.sep}{kind}-"
with TemporaryDirectory() as folder, chdir(folder):
    Path("corpus").mkdir()
    for number, sample in enumerate(READERS[kind].samples):
        Path("corpus", str(number)).write_bytes(sample)
    Path("words").write_text("".join(f'"{word}"\n' for word in WORDS), encoding="utf-8")
    options = ["corpus", "-dict=words", "-timeout=20", findings, *flags]
    atheris.Setup([sys.argv[0], *options], partial(read_or_refuse, kind))
    atheris.Fuzz()
