"""Gather the commands under `kuhnbot`, and turn their failures into messages and exit codes."""

import io
import os
import sys
from typing import Any

import click

from kuhnbot.cli import (
    FAILED,
    INTERRUPTED,
    WRONG_INPUT,
    analyze,
    arena,
    check,
    evaluate,
    identify,
    learn,
    play,
    review,
    serve,
    solve,
    train,
)
from kuhnbot.cli.display.log_lines import show_log, verbose
from kuhnbot.cli.display.output import note, report_error
from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.extras import without_notebook_plots
from kuhnbot.support.streams import open_missing_streams


class _Commands(click.Group):
    """Lists the commands in our own order, and handles the errors of all of them."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # gRPC reads this on import, and otherwise logs what we already report in plain words.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        os.environ.update(without_notebook_plots(os.environ))
        open_missing_streams()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        ctx.with_resource(show_log())
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # Click's message quotes what was typed, which may be very long or hold a token.
            report_error(InputError(without_tokens(error.format_message())))
            note(f"See '{(error.ctx or ctx).command_path} --help'.")
            ctx.exit(WRONG_INPUT)
        except KuhnbotError as error:
            report_error(error)
            ctx.exit(WRONG_INPUT if isinstance(error, InputError) else FAILED)
        except KeyboardInterrupt:
            note("Interrupted.")
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@verbose
@click.version_option(package_name="kuhnbot")
def main() -> None:
    """A Kuhn poker bot that reads its card from a noisy image, and tools to judge your own.

    Start with 'kuhnbot play': with no token, it plays a practice match.
    """


for _command in (
    play.play,
    serve.serve,
    review.review,
    check.check,
    arena.arena,
    analyze.analyze,
    solve.solve,
    learn.learn,
    identify.identify,
    evaluate.evaluate,
    train.train,
):
    main.add_command(verbose(_command))
