import compileall
import os
import platform
import tempfile
from contextlib import chdir
from pathlib import Path

import click

import kuhnbot
from benchmarks import (
    adaptive,
    analysis,
    arena,
    check,
    commands,
    coverage,
    league,
    learning,
    reader,
    server,
    skill,
    soak,
    strategies,
    whole_class,
)
from benchmarks.common import Options

BENCHMARKS = {
    "commands": commands.times,
    "accuracy": reader.accuracy,
    "fonts": reader.fonts,
    "pictures": reader.pictures,
    "reading": reader.speed,
    "start": reader.start_up,
    "training": reader.training,
    "win-rates": strategies.win_rates,
    "adaptive": adaptive.win_rates,
    "exploitability": strategies.exploitability_beside_open_spiel,
    "arena": arena.speed,
    "luck": arena.matches_saved,
    "coverage": coverage.intervals,
    "pool": coverage.with_a_pool,
    "twelve": whole_class.twelve,
    "class": whole_class.ranking,
    "check": check.speed,
    "analyze": analysis.intervals,
    "soak": soak.run,
    "review": strategies.review_scaling,
    "server": server.load,
    "crowd": server.crowd,
    "pages": server.pages,
    "rejoining": league.rejoining,
    "browsers": league.browsers,
    "roster": league.roster,
    "skill": skill.errors,
    "cfr": learning.against_open_spiel,
    "learning": learning.methods,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--course-server", metavar="HOST:PORT", help="Your own course server, as a baseline.")
@click.option("--course-token", multiple=True, help="Two or more of its tokens.")
@click.option("--plots", type=Path, default="docs/images", help="Where the manual's plots go.")
@click.option("--fonts", type=Path, help="A folder of fonts that were kept out of training.")
@click.option("--model", type=Path, help="Judge this reader, in place of the shipped one.")
def main(
    names: tuple[str, ...],
    course_server: str | None,
    course_token: tuple[str, ...],
    plots: Path,
    fonts: Path | None,
    model: Path | None,
) -> None:
    """Run the named benchmarks, or all of them. Some need 'pip install open_spiel'."""
    compileall.compile_dir(Path(kuhnbot.__file__).parent, quiet=1)  # As pip does on install.
    plots.mkdir(parents=True, exist_ok=True)
    judged = str(model.resolve()) if model else "shipped"
    fonts = fonts and fonts.resolve()
    options = Options(course_server, course_token, plots.resolve(), fonts, judged)
    print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores")
    for name in names or BENCHMARKS:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
