"""The one interface behind which every kind of evidence stands."""

from abc import abstractmethod
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated, Any, ClassVar

from pydantic import Field

from vicinal.interactions.attributes import Kernel
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sections import Section

_PLUGINS = "vicinal.evidence"
_KINDS: dict[str, type[Evidence]] = {}


class Evidence(Section):
    """One source of evidence. To add a kind, subclass this, set `kind` and write `measure`.

    The subclass's fields are its keys in a study file. Inherit also from `PairInput`, `SetInput`
    or `TableInput` to get their file formats. The command finds a kind that another package
    lists under the entry point group ``vicinal.evidence``.

    Attributes
    ----------
    name
        Stands before the names of the source's attributes.
    independent
        Vouches that the known interactions were not taken from it, however well it repeats them.
    physical
        Whether it is an experiment on physical association. By default its kind decides.
    """

    kind: ClassVar[str]
    name: Annotated[str, Field(min_length=1)]
    independent: bool = False
    physical: bool | None = None

    @property
    def stated_physical(self) -> bool | None:
        """``physical``, or what the source's other keys say of that."""
        return self.physical

    @abstractmethod
    def measure(self, reading: Reading) -> list[Kernel]:
        """Read the source and describe its attributes, the most direct one first."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls


def evidence_kind(kind: object) -> type[Evidence]:
    """The class that a study file means by ``kind``."""
    if isinstance(kind, str):
        if kind in _KINDS:
            return _KINDS[kind]
        for plugin in entry_points(group=_PLUGINS, name=kind):
            return _load(plugin)
    kinds = sorted({*_KINDS, *entry_points(group=_PLUGINS).names})
    raise ValueError(f"`kind` must be one of {', '.join(map(repr, kinds))}, not {kind!r}")


def _load(plugin: EntryPoint) -> type[Evidence]:
    try:
        loaded = plugin.load()
    except (ImportError, AttributeError) as error:
        raise ValueError(f"the plug-in {plugin.value} does not load: {error}") from None
    if not (isinstance(loaded, type) and issubclass(loaded, Evidence) and hasattr(loaded, "kind")):
        raise ValueError(f"the plug-in {plugin.value} is no subclass of Evidence with a `kind`")
    return loaded
