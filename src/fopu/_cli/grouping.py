"""Options that belong together reach a command as one dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from typer.models import OptionInfo


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass argument as options, in that argument's place.

    A field is annotated with an `option`, or has `optional` or `switch` as its default.
    """
    declared = signature(command).parameters
    groups: dict[str, Any] = {
        name: it.annotation for name, it in declared.items() if is_dataclass(it.annotation)
    }
    fields = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(f"{name}_{field}") for field in fields[name]})
        command(**given)

    def spread(name: str) -> list[Parameter]:
        if name not in groups:
            return [_named(declared[name])]
        return [_named(it).replace(name=f"{name}_{field}") for field, it in fields[name].items()]

    options = [it.replace(kind=it.KEYWORD_ONLY) for name in declared for it in spread(name)]
    run.__signature__ = Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run


def _named(parameter: Parameter) -> Parameter:
    if isinstance(option := parameter.default, OptionInfo) and not option.param_decls:
        name = parameter.name.replace("_", "-")
        has_opposite = option.metavar is None and option.default is not False
        option.param_decls = (f"--{name}/--no-{name}" if has_opposite else f"--{name}",)
    return parameter
