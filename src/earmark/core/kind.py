"""A kind of music, as the shared code sees it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined, UsageError
from earmark.core.flaws import Flaw
from earmark.core.item import Item
from earmark.core.metric import REF, Input, Step
from earmark.core.option import Option, Settings
from earmark.core.provenance import Provenance

if TYPE_CHECKING:
    from numpy.random import Generator

    from earmark.core.calibration import Band
    from earmark.core.copying import Copying
    from earmark.core.sample import Sample
    from earmark.core.scene import Scene

# What one file holds: a single item under "", or one for each group. A damaged part is its error.
Parts: TypeAlias = Mapping[str, Item | InputError]
# The value of each input by its name, or the `Undefined` that says why there is none.
Supplied: TypeAlias = Mapping[str, Any]
# For each group: the arrays of a kind's own model, and the bands that depend on that model.
Fitted: TypeAlias = dict[str, tuple[dict[str, Array], dict[str, "Band"]]]

LENGTH = "length"
"""The family of the metrics that say how long an item is. No length is better than another."""


class Surroundings(NamedTuple):
    """What is known of an item beside its content.

    partners: its inputs that come from files of their own, such as `ref`.
    name, path, ref_path: its file's path below the folder, and where it and its reference came from.
    details: what `Kind.details` made of its row of the manifest.
    provenance: where to record any other file that its values rest on.
    """

    partners: Supplied
    name: str
    path: str | None
    ref_path: str | None
    details: Mapping[str, Any]
    provenance: Provenance


class Member(NamedTuple):
    """One item of a corpus that is being calibrated, with the arrays that its kind asked for."""

    song: str
    statistics: dict[str, Array]


class Fitting(NamedTuple):
    """A kind's own part of a calibration: the arrays to keep of each item, and what to fit on each group's."""

    statistics: tuple[Step, ...] = ()
    fit: Callable[[Mapping[str, Sequence[Member]]], Fitted] = lambda groups: {}


class Floor(NamedTuple):
    """What human work keeps above on a metric. An item below it is `state`, which `meaning` explains.

    unless: other metrics, each with the value from which it clears the item.
    """

    value: float
    state: str
    meaning: str
    unless: Mapping[str, float] = {}


def columns_of(mapping: Mapping[Any, Any]) -> set[Any]:
    """The keys that hold arrays. An id may have a column's name too, but then what it names is a path or an item."""
    return {key for key, value in mapping.items() if hasattr(value, "__array__") or isinstance(value, list)}


def partner(inputs: Supplied, name: str) -> Any:
    """An input, or None if the item lacks it."""
    return None if isinstance(found := inputs.get(name), Undefined) else found


class Kind:
    """Subclass it, set `name` and `suffixes`, write `read`, and give an instance to `earmark.add_kind`.

    Every kind is imported before any is used, so a built-in one reaches its parts through its lazy package.
    """

    name = ""
    noun = "item"
    suffixes: tuple[str, ...] = ()
    reference_suffixes: tuple[str, ...] = ()  # In order of preference, if they are not `suffixes`.
    archives: Mapping[str, str] = {}  # The extension of each archive that is read as a folder, and of its items.
    superseded: Mapping[str, tuple[str, ...]] = {}  # A file gives way to one of its name with one of these extensions.
    companions: tuple[str, ...] = ()  # The kinds whose files, in the same folders, belong to this kind's items.
    group = "group"  # What `Item.group` is called. An option of this name picks one.
    groups: tuple[str, ...] = ()  # The usual ones, in order.
    options: tuple[Option, ...] = ()
    parts: tuple[Option, ...] = ()  # Those of `options` that choose a part. A detail of that name does so for one item.
    has_prompt_files = False  # Whether a text file beside an item holds its prompt.
    # The options that bear on every item as it is read, each with the value that a saved file means if it lacks it.
    reading: Mapping[str, Any] = {}
    inputs: tuple[Input, ...] = (REF,)
    shown_beside: tuple[str, ...] = ("ref",)  # The first of these inputs that an item has is drawn behind it.
    columns: Mapping[str, str] = {}  # The manifest's further headings, each with the column that it means.
    primary: tuple[str, ...] = ()  # At most six metrics, which are read first and tested as a family of their own.
    primary_controls: tuple[str, ...] = ()  # Where their controls are given, they displace the last of `primary`.
    aspects: Mapping[str, tuple[str, ...]] = {}  # What a listener attends to, and the metrics or families that do.
    floors: Mapping[str, Floor] = {}  # By metric. Many items below one make a finding.
    length_unit = "s"
    embedding: str | None = None  # The default one.
    sample_embedding: str | None = None  # What tells samples apart, in a kind that has no default.
    calibration: Path | None = None  # The built-in one.
    seconds = 0.001  # The typical time for one file, which decides whether workers are worth starting.
    kept_bytes = 0  # Files of up to this size in all stay in memory through a run, with their features.
    needs_surroundings = False  # Whether `attach` uses the reference, and other files, whatever the metrics.

    def declare_metrics(self) -> object:
        """Import the modules that declare its metrics and embeddings."""
        return None

    def declare_faults(self) -> object:
        """Import the modules that declare its corruptions and controls."""
        return None

    def settle(self, settings: Settings) -> Settings:
        """The settings as they bear on each other. Raises `UsageError` for ones that cannot work together."""
        return settings

    def read_with(self, settings: Settings) -> dict[str, Any]:
        """The values of `reading`, which calibrations and statistics save."""
        return {name: getattr(settings, name) for name in self.reading}

    def claims(self, source: Any) -> bool:
        """Whether an object in memory is of this kind."""
        return False

    def is_one(self, container: Any) -> bool:
        """Whether a list, tuple or mapping is one item of this kind, rather than several."""
        return False

    def is_sure_of(self, path: str) -> bool:
        """False for a file that has one of its extensions, but may be something else."""
        return True

    def joins_reference_set(self, source: Any) -> bool:
        """False for a partner that is no whole work."""
        return True

    def song_of(self, stem: str) -> str:
        """A file's stem without what names its group, so that the files of one song find each other."""
        return stem

    def details(self, row: Mapping[str, str]) -> dict[str, Any]:
        """What a manifest's row says of an item, from the cells of `columns`. A bad cell gives its `InputError`."""
        return {}

    def offers(self, source: Any, details: Mapping[str, Any], settings: Settings) -> Iterable[str]:
        """The inputs without a file of their own that this source has, and any labels that `sign` needs."""
        return ()

    def sign(self, settings: Settings, given: Collection[str], asked: Collection[str]) -> Iterable[str]:
        """Further entries for the signature, from what the run is given and the inputs that its metrics ask for."""
        return ()

    def read(self, source: Any, settings: Settings) -> Item | Parts:
        """The item in a path, bytes or object, or one for each group. Raises `InputError` with the cause."""
        raise NotImplementedError

    def read_partner(self, source: Any, settings: Settings) -> Item | Parts:
        return self.read(source, settings)

    def choose(self, found: Parts, path: str | None, alone: bool, settings: Settings) -> Parts:
        """The parts of a file to score. `alone` says that it is the only file."""
        return found

    def regroup(self, found: Parts, details: Mapping[str, Any]) -> Parts:
        """A file's parts under the groups that its row of the manifest gives them, before any is chosen or paired."""
        return found

    def counterpart(self, item: Any, theirs: Parts) -> str | None:
        """The group of the partner that serves an item, if none is of the item's own group."""
        return None

    def part(self, item: Any, ref: Any, chosen: Mapping[str, Any]) -> Item:
        """What the values of `parts` choose of an item or a partner. `ref` is an item's whole reference, or None."""
        return item

    def unknown_parts(
        self, asked: Collection[tuple[str, Any]], items: Iterable[Item]
    ) -> Iterable[tuple[tuple[str, Any], str]]:
        """Each option and value that names what none of the items has, with a message. Items are read as taken."""
        return ()

    def attach(self, item: Any, surroundings: Surroundings, settings: Settings) -> Item:
        """The item with what all its metrics take from its surroundings."""
        return item

    def supply(self, name: str, item: Any, surroundings: Surroundings, settings: Settings) -> Any:
        """An input that has no file of its own, or the `Undefined` that says why there is none."""
        return surroundings.details.get(name, Undefined(f"it has no {name}"))

    def notes(self, item: Any, inputs: Supplied) -> Iterable[str]:
        """What a reader of an item's values should know."""
        return ()

    def length(self, item: Any) -> float | None:
        """How long an item is, in `length_unit`. Systems of unlike lengths are not compared on all metrics."""
        return None

    def flaw(self, item: Any, inputs: Supplied) -> Flaw | None:
        """How an item fails outright, if it does. `inputs` has only what the run's metrics ask for."""
        return None

    def imitate(self, item: Any, random: "Generator") -> Item:
        """What an honest but imperfect generator might make of a reference. An audit of pair metrics starts there."""
        return item

    def own_reference(self, item: Any) -> Item:
        """A human item as an audit judges it, by itself."""
        return item

    def foreign_moments(self, arrays: Mapping[str, Array], name: str, settings: Settings) -> tuple[Array, Array]:
        """The mean and covariance of the embedding `name` in another tool's file. Raises `Undefined` without them."""
        raise Undefined("has no statistics of this embedding")

    def cohort(self, item: Any) -> str | None:
        """The group of a calibration that an item belongs to, where that is coarser than its own."""
        return item.group

    def sorts_of(self, cohorts: Iterable[str | None]) -> list[str]:
        """The sorts of item in these cohorts, if the kind has several that no one calibration serves."""
        return []

    def comparable(self, statistic: str, samples: list["Sample"]) -> list["Sample"]:
        """A set metric's samples, without what is of another sort. Raises `Undefined` if they cannot be compared."""
        return samples

    def fitting(self) -> Fitting:
        return Fitting()

    def copying(self) -> "Copying":
        raise UsageError(f"{self.name} has no copy check")

    def scene(self, item: Any, inputs: Supplied, scored: Collection[str], settings: Settings) -> "Scene | None":
        """How a report draws and plays an item or its partner. `scored` are the item's metrics that have a value."""
        return None

    def playable(self, source: Any, settings: Settings) -> bytes:
        """A scene's recording, as a file that browsers read. Raises `InputError` if it cannot be one."""
        raise NotImplementedError

    def write_example(self, folder: Path) -> str:
        """Fill `reference`, `generated` and `improved` below a folder for the demo, and say what they hold."""
        raise UsageError(f"{self.name} has no demo")
