"""Time `kuhnbot check` on a small hand-in, with its packages from the real index."""

import os
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.common import KUHNBOT, Options, seconds
from tests.hand_ins.course import write_hand_in

TEAMS = 30


def speed(options: Options) -> None:
    for number in range(TEAMS):
        team = write_hand_in(f"class/{number:02}")
        (team / "requirements.txt").write_text("grpcio\nprotobuf\npillow\npytest\n")
    variables = os.environ | {"KUHNBOT_CACHE": str(Path("cache").absolute())}
    run = partial(subprocess.run, env=variables, check=True, capture_output=True)
    for title, path in (
        ("First check", "class/00"),
        ("Second", "class/00"),
        ("The class", "class"),
    ):
        taken = seconds(partial(run, [*KUHNBOT, "check", path]))
        environments = sum(path.is_dir() for path in Path("cache/environments").iterdir())
        print(f"{title}: {taken:.1f} s. Environments built so far: {environments}")
