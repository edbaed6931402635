"""The command that follows this one, on the same files and with the options that both take."""

import shlex
from collections.abc import Iterator
from typing import Any

import typer


def same_options(context: typer.Context, command: str, *more: object) -> str:
    """`fopu COMMAND` as a line for a shell, with `more` at its end."""
    commands: dict[str, Any] = context.find_root().command.commands  # type: ignore[attr-defined]
    shared = {parameter.name for parameter in commands[command].params}
    words = [
        word
        for parameter in context.command.params
        if parameter.name in shared and _was_typed(context, parameter.name)
        for word in _words(parameter, context.params[parameter.name])
    ]
    return shlex.join(map(str, ["fopu", command, *words, *more]))


def typed_options(context: typer.Context) -> set[str]:
    given = (it for it in context.command.params if _was_typed(context, it.name))
    return {it.opts[-1] for it in given if it.param_type_name == "option"}


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _words(parameter: Any, value: Any) -> Iterator[object]:
    if parameter.param_type_name == "argument":
        yield from value
    elif parameter.is_flag:
        yield (parameter.opts if value else parameter.secondary_opts)[-1]
    else:
        for each in value if parameter.multiple else [value]:
            yield from (parameter.opts[-1], each)
