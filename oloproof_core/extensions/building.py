"""From the way users name an extension, in Python or YAML, to an instance of it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.options import Options, located, mapping
from oloproof_core.contracts.references import import_reference
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError, listing
from oloproof_core.extensions import registry

T = TypeVar("T", bound=Options)


def unpack(kind: str, base: Any, spec: Any) -> tuple[str, tuple[Any, ...], dict[str, Any]]:
    """The name, any bare value and the options of `name`, `{type: name}` or `{name: options}`."""
    options = {"type": spec} if isinstance(spec, str) else mapping(spec)
    bare: tuple[Any, ...] = ()
    if "type" in options:
        name = str(options.pop("type"))
    else:
        names = [key for key in options if key not in base.model_fields]
        known = [offer.extension.name for offer in registry.offers(kind)]
        names = [name for name in names if name in known] or names
        if len(names) != 1:
            raise ConfigError(f'give it a "type", one of: {listing(known, 30)}.')
        name, value = names[0], options.pop(names[0])
        if isinstance(value, Mapping):
            options |= mapping(value)
        elif value is not None:
            bare = (value,)
    return name, bare, options


def build(kind: str, base: Callable[..., T], spec: Any, **overrides: Any) -> T:
    """`spec` is an instance, or one of the forms that `unpack` reads."""
    wanted = cast(type[T], base)  # As `type[T]`, mypy would refuse an abstract base.
    if isinstance(spec, wanted):
        return spec
    name, bare, options = unpack(kind, wanted, spec)
    cls = registry.load(kind, name)
    with located(name):
        if name == "callable":
            bare = (import_reference(bare[0] if bare else options.pop("function", None)),)
            if isinstance(ready := bare[0], wanted):  # Options beside it override its own.
                own = {key: getattr(ready, key) for key in ready.model_fields_set}
                return type(ready)(**own | options) if options else ready
        if not (isinstance(cls, type) and issubclass(cls, wanted)):
            raise ConfigError(f"its plugin must register a subclass of {wanted.__name__}.")
        if lacking := sorted(cls.__abstractmethods__):
            raise ConfigError(f"{cls.__name__} does not define {listing(lacking)}. Write it.")
        return cls(*bare, **options | overrides)


def build_system(spec: Any) -> System:
    """A System from an instance, a plain callable, or its form in oloproof.yaml."""
    if not isinstance(spec, System | Mapping):
        spec = {"callable": spec}
    return build("systems", System, spec).prepare()


def build_evaluator(spec: Any) -> Evaluator:
    """An Evaluator from an instance, a plain callable, or its form in oloproof.yaml."""
    if isinstance(spec, type):
        raise ConfigError(f"{spec.__name__} is a class. Write {spec.__name__}(...).")
    if callable(spec) and not isinstance(spec, Evaluator):
        spec = {"callable": spec}
    return build("evaluators", Evaluator, spec)
