"""The reason why a file is not there."""

import sys
from pathlib import Path

import pytest

from kuhnbot.hand_ins.missing_files import why_missing
from tests.helpers import write

only_where_case_matters = pytest.mark.skipif(sys.platform != "linux", reason="It opens there.")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("OSError: No file or directory found at models/net.h5", "DVC (models/net.h5.dvc)"),
        ("No such file or directory: 'cards/test/J 1.png'", "DVC (cards.dvc)"),
        ("No such file or directory: 'nowhere.txt'", None),
        ("KeyError: 'data/table.json'", None),
        *(
            pytest.param(error, "the file is data/My Table.json", marks=only_where_case_matters)
            for error in (
                r"No such file or directory: 'data\\My Table.json'",
                "No such file or directory: '{folder}/Data/my table.json'",
            )
        ),
    ],
)
def test_the_cause_is_named_only_if_it_is_known(error, words):
    for name in ("models/net.h5.dvc", "cards.dvc", "data/My Table.json"):
        write(name, "")
    why = why_missing(error.format(folder=Path.cwd()), Path.cwd())
    assert words in why if words else why == ""
