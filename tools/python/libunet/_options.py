"""From keywords to a command line. unet_train itself says which options there are."""

from __future__ import annotations

import difflib
import functools
import inspect
import json
import numbers
import os
import subprocess
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ._tools import tool

Scalar = str | int | float | os.PathLike[str]
Value = bool | Scalar | Iterable[Scalar] | slice | None


@dataclass(frozen=True)
class Option:
    flag: str
    value: str  # how --help writes it; empty if it takes none
    help: str
    default: str
    repeats: bool

    def words(self, keyword: str, given: Value) -> list[str]:
        if not self.value:
            if not isinstance(given, bool):
                raise TypeError(f"{keyword} is True or False, not {given!r}")
            return [self.flag] if given else []
        if isinstance(given, slice):  # fastai's spread of rates
            return [self.flag, f"{'' if given.start is None else given.start}:{given.stop}"]
        several: Iterable[object] = [given]
        if isinstance(given, Iterable) and not isinstance(given, str):
            several = given
        texts = [_text(keyword, one) for one in several]
        if not self.repeats:
            texts = [("x" if "HxW" in self.value else ",").join(texts)]
        # The = keeps a value that starts with a dash from being taken for an option.
        return [word for text in texts for word in ([f"{self.flag}={text}"] if text else [self.flag, ""])]


def _text(keyword: str, value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return str(value)
    raise TypeError(f"{keyword} takes text, a number, a path or a list of them, not {value!r}")


@functools.cache
def options() -> dict[str, Option]:
    """By their keywords: the names without their dashes, and with _ for -."""
    listed = json.loads(subprocess.check_output([tool("unet_train"), "--help-json"]))
    return {
        name.removeprefix("--").replace("-", "_"): Option(
            name, one["value"], one["help"], one["default"], one["repeats"]
        )
        for one in listed
        for name in one["names"].split(",")
        if name.startswith("--")
    }


def command_line(data: str | os.PathLike[str] | None, given: Mapping[str, Value]) -> list[str]:
    words = [str(tool("unet_train"))]
    for keyword, value in given.items():
        if keyword not in options():
            hint = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(keyword, options(), 1))
            raise TypeError(f"train() has no option {keyword!r}{hint}")
        if value is not None:
            words += options()[keyword].words(keyword, value)
    if data is not None:
        path = os.fsdecode(data)
        words.append(os.path.join(".", path) if path.startswith("-") else path)
    return words


def signature(plain: inspect.Signature) -> inspect.Signature:
    """The signature with a keyword for each option, for a notebook to complete."""
    own = [one for one in plain.parameters.values() if one.kind != one.VAR_KEYWORD]
    kind = inspect.Parameter.KEYWORD_ONLY
    more = [inspect.Parameter(name, kind, default=None) for name in options() if name not in plain.parameters]
    return plain.replace(parameters=own + more)


def manual() -> str:
    lines = []
    for keyword, option in options().items():
        default = f" [{option.default}]" if option.value and option.default else ""
        lines.append(
            textwrap.fill(f"{keyword}={option.value or True}{default}: {option.help}", 100, subsequent_indent="    ")
        )
    return "\n".join(lines)
