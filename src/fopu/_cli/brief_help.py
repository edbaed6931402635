"""`--help` shows on one screen what a community needs. `--help-all` shows every option."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from fopu._cli.options import option

_EVERYDAY = {
    "--output",
    "--text",
    "--reported",
    "--reports",
    "--by-reason",
    "--hidden",
    "--base",
    "--guidelines",
    "--features",
    "--group-column",
    "--flag-budget",
    "--resume",
    "--help-all",
}


class BriefHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for each in self.params:
            if isinstance(each, TyperOption):
                each.hidden = _EVERYDAY.isdisjoint(each.opts) and "all" not in ctx.meta
        super().format_options(ctx, formatter)


def _show_all(context: typer.Context, asked: bool) -> None:
    if asked:
        context.meta["all"] = True
        print(context.get_help())
        context.exit()


HelpAll = Annotated[
    bool, option("help-all", None, "Show every option.", callback=_show_all, is_eager=True)
]
