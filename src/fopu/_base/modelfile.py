"""Model files: a tree of JSON values and arrays in one safetensors file. Nothing in it runs.

Each array is a tensor named by its path in the tree, such as `["learner", "weights"]`. The rest of
the tree, the format version and a checksum of both are JSON under the metadata key `fopu`.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from fopu._base.arrays import State
from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError
from fopu._base.sparse import Arrays, with_zeros, without_zeros

FORMAT_VERSION = 3
MAX_FILE_BYTES = 2 << 30
MAX_HEADER_BYTES = 16 << 20
MAX_DEPTH = 32

_MOST_DIGITS = 100
_LENGTH_BYTES = 8
_OPENING = b'{"__metadata__":{"fopu":'


def save(path: str | os.PathLike[str], state: State) -> None:
    """Write the file whole, or leave what was there."""
    content = dumps(state)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def load(path: str | os.PathLike[str]) -> State:
    try:
        with Path(path).open("rb") as file:
            opening = file.read(_LENGTH_BYTES + len(_OPENING))
            _check_opening(opening, str(path))
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise FopuError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB.")
            return loads(opening + file.read(), name=str(path))
    except OSError as error:
        raise FopuError(f"Cannot read the model {path}: {error.strerror}.") from error


def dumps(state: State) -> bytes:
    """The same state always gives the same bytes."""
    whole: Arrays = {}
    tree = _take_arrays(state, (), whole)
    arrays = without_zeros(whole)
    record = json.dumps(
        {"format": FORMAT_VERSION, "sha256": _checksum(tree, arrays), "state": tree}
    )
    content: bytes = safetensors.numpy.save(arrays, metadata={"fopu": record})
    size = max(len(content), sum(array.nbytes for array in whole.values()))
    if size > MAX_FILE_BYTES or _header_length(content) > MAX_HEADER_BYTES:
        raise FopuError("The model is too large to save: no model file this size could be loaded.")
    return content


def loads(content: bytes, *, name: str = "The model") -> State:
    _check_opening(content, name)
    try:
        header = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + _header_length(content)])
        record = json.loads(header["__metadata__"]["fopu"], parse_int=_bounded_integer)
        _check_version(record["format"], name)
        # safetensors checks every claimed shape against the bytes at hand before it allocates.
        arrays = safetensors.numpy.load(content)
        state = record["state"]
        if not isinstance(state, dict) or _is_too_deep(state):
            raise ValueError("not a tree of the expected shape")
        if record["sha256"] != _checksum(state, arrays):
            raise ValueError("wrong checksum")
        for path, array in with_zeros(arrays, MAX_FILE_BYTES).items():
            _put_array(state, json.loads(path), array)
    except FopuError:
        raise
    except (SafetensorError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise _damaged(name) from error
    return state


@contextmanager
def restoring(source: str) -> Iterator[None]:
    """Name the file in whatever goes wrong while a model is built from its state."""
    try:
        yield
    except FopuError as error:
        raise FopuError(f"Cannot open {source}: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise FopuError(f"{source} is damaged: {type(error).__name__}: {error}") from error


def _check_opening(content: bytes, name: str) -> None:
    opening = content[_LENGTH_BYTES : _LENGTH_BYTES + len(_OPENING)]
    if not opening or not _OPENING.startswith(opening):
        raise FopuError(f"{name} is not a fopu model file. `fopu train` writes one.")
    if _header_length(content) > MAX_HEADER_BYTES:
        raise _damaged(name)


def _check_version(version: int, name: str) -> None:
    if version > FORMAT_VERSION:
        raise FopuError(
            f"{name} was written by a newer fopu: it has format {version}, and this one reads up "
            f"to format {FORMAT_VERSION}. Upgrade fopu."
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise _damaged(name)


def _bounded_integer(digits: str) -> int:
    """JSON sets no bound, but arithmetic on a huge setting would overflow long after loading."""
    if len(digits) > _MOST_DIGITS:
        raise ValueError("an integer is too large")
    return int(digits)


def _damaged(name: str) -> FopuError:
    return FopuError(f"{name} is truncated or damaged. Copy it again, or train a new model.")


def _header_length(content: bytes) -> int:
    return int.from_bytes(content[:_LENGTH_BYTES], "little")


def _take_arrays(node: object, path: tuple[str | int, ...], arrays: Arrays) -> Any:
    """A JSON copy of `node`, with null where each array was."""
    if isinstance(node, np.ndarray):
        arrays[json.dumps(path)] = np.asarray(node, node.dtype.newbyteorder("<"), order="C")
        return None
    if isinstance(node, np.generic):
        return node.item()
    if isinstance(node, dict):
        if not all(isinstance(key, str) for key in node):
            raise TypeError(f"The keys at {path} must be strings, or they would load as strings.")
        return {key: _take_arrays(child, (*path, key), arrays) for key, child in node.items()}
    if isinstance(node, list | tuple):
        return [_take_arrays(child, (*path, at), arrays) for at, child in enumerate(node)]
    return node


def _put_array(tree: Any, path: list[str | int], array: NDArray[Any]) -> None:
    *branches, leaf = path
    for branch in branches:
        tree = tree[branch]
    if tree[leaf] is not None:
        raise ValueError("an array in the place of another value")
    tree[leaf] = np.require(array, requirements=["WRITEABLE", "ALIGNED"])


def _is_too_deep(tree: State) -> bool:
    level: list[Any] = [tree]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
    return bool(level)


def _checksum(tree: State, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for path, array in sorted(arrays.items()):
        digest.update(f"{path} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
