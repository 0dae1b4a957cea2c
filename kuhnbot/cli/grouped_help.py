"""A command whose `--help` lists the options under headings."""

from collections.abc import Mapping
from typing import Any

import click


class GroupedCommand(click.Command):
    """Use it as `@click.command(cls=GroupedCommand, groups={"Where": "--local --server"})`.

    `groups` gives the flags under each heading. Options that are in no group are listed last.
    """

    def __init__(self, *arguments: Any, groups: Mapping[str, str], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._groups = groups

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        unlisted = {
            option.opts[0]: help_row
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (help_row := option.get_help_record(ctx))
        }
        for heading, flags in self._groups.items():
            with formatter.section(heading):
                formatter.write_dl([unlisted.pop(flag) for flag in flags.split()])
        with formatter.section("Other options"):
            formatter.write_dl(list(unlisted.values()))
