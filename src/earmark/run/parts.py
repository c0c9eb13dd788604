"""Holding the names of parts against the items, before anything is scored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from earmark.core.errors import Undefined, UsageError
from earmark.core.item import Item
from earmark.core.option import Settings
from earmark.core.scores import Problem
from earmark.inputs.gathering import Gathered


def check_parts(systems: Sequence[Gathered], settings: Settings) -> None:
    """A name that some item or reference has may be missing from another, which is then empty. Any other is a slip.

    In an option it is an error. In a row it costs that row's item, whose job is changed to say so.
    """
    kind = systems[0].kind
    asked = {
        (option.name, choice)
        for option in kind.parts
        for choice in (
            getattr(settings, option.name),
            *(job.details.get(option.name) for s in systems for job in s.jobs),
        )
        if choice is not None and not isinstance(choice, Undefined)
    }
    faults = dict(kind.unknown_parts(asked, _items(systems, settings))) if asked else {}
    for (name, choice), fault in faults.items():
        if choice == getattr(settings, name):
            raise UsageError(fault)
    for system in systems if faults else ():
        for at, job in enumerate(system.jobs):
            for name in (option.name for option in kind.parts if (option.name, job.details.get(option.name)) in faults):
                place = job.places[name]
                problem = Problem(place.path or job.source.name, place.message + faults[name, job.details[name]])
                system.problems.append(problem)
                system.jobs[at] = job._replace(details={**job.details, name: Undefined(": ".join(problem))})


def _items(systems: Sequence[Gathered], settings: Settings) -> Iterator[Item]:
    """Each system's first, and its reference, come early, since they usually settle the matter."""
    lists = [jobs for system in systems for jobs in (system.jobs, system.reference_jobs)]
    for job in (job for share in (slice(1), slice(1, None)) for jobs in lists for job in jobs[share]):
        with suppress(Exception):  # Scoring reports a file that cannot be read.
            if isinstance(item := systems[0].kind.read(job.source.value, settings), Item):
                yield item
