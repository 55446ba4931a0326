"""Parameters declared once, in a signature: `rho: Annotated[float, Real(...)] = 0.5`.

Validation, the window's forms, command-line flags and tuning grids all read these declarations.
"""

import inspect
import math
import numbers
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

from mimn_engine.errors import MimnError

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T", bound=Callable[..., Any])

_WIDTH = 100

VARIES = "varies"  # in place of an automatic value that is not the same for every bag, step or class


@dataclass(frozen=True, eq=False)
class Parameter:
    label: str
    help: str
    _: KW_ONLY
    grid: tuple[Any, ...] = ()  # the values that tuning tries
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # applies only under these settings
    advanced: bool = False  # folded under "More" in the window
    automatic: bool = False  # None is allowed, and means "choose from the data"
    # Where the other settings alone decide what automatic means: gives that value, or `VARIES`.
    when_automatic: Callable[[Mapping[str, Any]], Any] | None = None
    headline: bool = False  # says which variant of the method this is, and so names a run
    shapes_loss: bool = False  # losses under two of its values cannot be compared
    name: str = ""  # `parameters_of` fills in the name and the default from the signature
    default: Any = None

    @property
    def expected(self) -> str:
        """The allowed values, in words."""
        raise NotImplementedError

    def _accepts(self, value: Any) -> bool:
        raise NotImplementedError

    def _from_text(self, text: str) -> Any:
        return text

    @property
    def description(self) -> str:
        """The parameter's entry in a docstring."""
        conditions = [f"{name} is {' or '.join(map(repr, values))}" for name, values in self.when.items()]
        text = self.help + (f" Only where {' and '.join(conditions)}." if conditions else "")
        allowed = self.expected + (", or None for automatic" if self.automatic else "")
        return (
            textwrap.fill(
                f"{self.name} : {allowed}; default {self.default!r}", _WIDTH, subsequent_indent=" " * 8
            )
            + "\n"
            + textwrap.indent(textwrap.fill(text, _WIDTH - 4), "    ")
        )

    def applies(self, settings: Mapping[str, Any]) -> bool:
        return all(settings.get(name) in values for name, values in self.when.items())

    def is_automatic(self, value: Any) -> bool:
        return value is None or value == "auto"

    def in_words(self, value: Any) -> str:
        return "auto" if value is None else f"{value:.10g}"

    def check(self, value: Any) -> None:
        if not (self.automatic if value is None else self._accepts(value)):
            raise MimnError(f"{self.name} must be {self.expected}; got {value!r}.")

    def parse(self, text: str) -> Any:
        """The checked value that a command-line word stands for."""
        if self.automatic and text.lower() in ("auto", "none"):
            return None
        try:
            value = self._from_text(text)
        except ValueError:
            value = text
        self.check(value)
        return value


@dataclass(frozen=True, eq=False)
class Real(Parameter):
    low: float = -math.inf
    high: float = math.inf
    _: KW_ONLY
    open_low: bool = False
    open_high: bool = False
    log: bool = False  # sliders and plots use a logarithmic scale
    slider: tuple[float, float] | None = None  # the useful part of the range; gives the form a slider
    zero: str = ""  # what 0 stands for, where the number would mislead

    def in_words(self, value: Any) -> str:
        return self.zero if self.zero and value == 0 else super().in_words(value)

    @property
    def expected(self) -> str:
        return "a number" + self._range

    @property
    def _range(self) -> str:
        low = f"{'above' if self.open_low else 'at least'} {self.low:,}"
        high = f"{'below' if self.open_high else 'at most'} {self.high:,}"
        limits = [text for text, limit in ((low, self.low), (high, self.high)) if math.isfinite(limit)]
        return ", " + " and ".join(limits) if limits else ""

    def _accepts(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            return False
        number = float(value)
        above = number > self.low if self.open_low else number >= self.low
        below = number < self.high if self.open_high else number <= self.high
        return math.isfinite(number) and above and below

    def _from_text(self, text: str) -> Any:
        return float(text)


@dataclass(frozen=True, eq=False)
class Integer(Real):
    @property
    def expected(self) -> str:
        return "a whole number" + self._range

    def _accepts(self, value: Any) -> bool:
        return isinstance(value, numbers.Integral) and super()._accepts(value)

    def _from_text(self, text: str) -> Any:
        return int(text)


@dataclass(frozen=True, eq=False)
class Choice(Parameter):
    titles: Mapping[str, str] = field(default_factory=dict)  # value -> what the window shows
    _: KW_ONLY
    short_titles: Mapping[str, str] = field(default_factory=dict)  # for legends, where a title is too long

    def in_words(self, value: Any) -> str:
        return self.short_titles.get(value, self.titles[value])

    @property
    def expected(self) -> str:
        return "one of " + ", ".join(map(repr, self.titles))

    def _accepts(self, value: Any) -> bool:
        return isinstance(value, str) and value in self.titles


Seed = Annotated[
    int | None,
    Integer(
        "Seed", "The same seed gives the same result.", 0, 2**31 - 1, automatic=True, advanced=True,
        when_automatic=lambda _: VARIES,
    ),
]  # fmt: skip


def parameters_of(owner: Any) -> dict[str, Parameter]:
    """The declared parameters of a function or a dataclass, in the order of its signature."""
    return dict(_declared(owner))


@cache
def _declared(owner: Any) -> dict[str, Parameter]:
    hints = get_type_hints(owner, include_extras=True)
    return {
        name: replace(declared, name=name, default=argument.default)
        for name, argument in inspect.signature(owner).parameters.items()
        for declared in getattr(hints.get(name), "__metadata__", ())
        if isinstance(declared, Parameter)
    }


def check_settings(parameters: Mapping[str, Parameter], settings: Mapping[str, Any], owner: str) -> None:
    for name, value in settings.items():
        if name not in parameters:
            raise MimnError(f"{owner} has no setting {name!r}. Its settings are: {', '.join(parameters)}.")
        parameters[name].check(value)


_RETURNS = """\
Returns
-------
A `Dataset` of bags, each instances × features, with labels for the bags and true ones for the instances."""


def documented(owner: T) -> T:
    """List the declared parameters in a class's or function's docstring, and keep its signature short."""
    entries = [parameter.description for parameter in parameters_of(owner).values()]
    owner.__doc__ = "\n".join([inspect.cleandoc(owner.__doc__ or ""), "", "Parameters", "-" * 10, *entries])
    # The declarations have been read by now; in a signature they would fill pages.
    function = owner.__init__ if isinstance(owner, type) else inspect.unwrap(owner)  # type: ignore[misc]
    function.__annotations__ = get_type_hints(function)
    return owner


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Make a generator check its arguments against their declarations, and list them in its docstring."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        given = dict(zip(inspect.signature(function).parameters, args, strict=False)) | kwargs
        check_settings(parameters_of(call), given, function.__name__)
        return function(*args, **kwargs)

    documented(call)
    call.__doc__ = f"{call.__doc__}\n\n{_RETURNS}"
    return call
