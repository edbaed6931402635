"""Options that belong together reach a command as one dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass argument as options, in that argument's place.

    Each field has a default, and is annotated with a `typer.Option` that names its flag.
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
            return [declared[name]]
        return [it.replace(name=f"{name}_{field}") for field, it in fields[name].items()]

    options = [it.replace(kind=it.KEYWORD_ONLY) for name in declared for it in spread(name)]
    run.__signature__ = Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run
