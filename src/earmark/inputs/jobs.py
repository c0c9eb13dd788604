"""A job: one file's share of a run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from earmark.core.metric import REF, Input
from earmark.core.scores import Key, Problem


class Source(NamedTuple):
    """
    stem: the path below the folder without its extension, or an object's key or position.
    suffix: a file's extension as it is written.
    value: a path, or the object itself.
    """

    stem: str
    suffix: str
    value: Any

    @property
    def name(self) -> str:
        return self.stem + self.suffix

    @property
    def folder(self) -> str:
        return self.stem.rpartition("/")[0]

    @property
    def path(self) -> str | None:
        return self.value if isinstance(self.value, str) else None


class Job(NamedTuple):
    """
    partners: the files of each input that has its own, such as `ref`.
    unpaired: why it has no reference.
    details: what the kind made of its row of the manifest.
    places: for each detail, the file that gave it, and its line as the start of a message.
    prompt, sample: its stem without what names its sample, and that name; both empty without a sample pattern.
    system: its place among the systems of one run.
    alone: whether it is the only file that was given.
    digest: the hash of its files when an earlier run scored them.
    """

    id: str
    source: Source
    song: str = ""
    partners: Mapping[str, tuple[Source, ...]] = {}
    unpaired: str = REF.lacking
    details: Mapping[str, Any] = {}
    notes: tuple[str, ...] = ()
    alone: bool = False
    digest: str = ""
    places: Mapping[str, Problem] = {}
    prompt: str = ""
    sample: str = ""
    system: int = 0

    @property
    def asked(self) -> str:
        """The name by which it finds its reference and its controls."""
        return self.prompt or self.source.stem

    def sources_of(self, partner: Input) -> tuple[Source, ...]:
        if partner.name in self.details:
            return ()
        return self.partners.get(partner.name) or self.partners.get(partner.stand_in, ())

    def key(self, group: str | None = None) -> Key:
        """The key of its item in this group."""
        name, prompt = (f"{stem}:{group}" if group else stem for stem in (self.id, self.prompt or self.id))
        return Key(name, self.song, prompt, self.sample, group, self.source.name)


def jobs_of(sources: Sequence[Source], alone: bool = False) -> list[Job]:
    """A job for each source. Files that differ only in extension keep it in their ids."""
    uses = Counter(source.stem for source in sources)
    return [Job(source.stem if uses[source.stem] == 1 else source.name, source, alone=alone) for source in sources]
