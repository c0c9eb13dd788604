"""The results of `evaluate`, `compare`, `sweep`, `audit` and `agreement`. Each imports its views when they are used."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from earmark.analysis.documents import AgreementJson, AuditJson, ComparisonJson, ReportJson, SweepJson
from earmark.api.document import Document
from earmark.inputs.checkpoints import Step
from earmark.output import files, html, paper, scalars

if TYPE_CHECKING:
    from rich.console import RenderableType


class Report(Document[ReportJson]):
    """docs/evaluating.md describes its attributes."""

    _TYPE = ReportJson

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """For a logger: each mean and set value under its metric's name, and `failed_share`. Nulls are left out."""
        return scalars.of_report(self._result, prefix)

    def _printed(self, is_whole: bool) -> "RenderableType":
        from earmark.output.terminal.report import everything, first_screen

        return (everything if is_whole else first_screen)(self._result)

    def _rows(self) -> Sequence[Mapping[str, object]]:
        return files.item_rows(self._result)

    def _grid(self) -> paper.Grid:
        return paper.of_report(self._result)

    def _page(self) -> "html.Page":
        return html.of_report(self._result, self._stage)


class Comparison(Document[ComparisonJson]):
    """docs/comparing.md describes its attributes."""

    _TYPE = ComparisonJson

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Each system's `Report.scalars`, as `system/metric`."""
        each = (scalars.of_report(report, f"{prefix}{name}/") for name, report in self._result["systems"].items())
        return {key: value for own in each for key, value in own.items()}

    def _printed(self, is_whole: bool) -> "RenderableType":
        from earmark.output.terminal.comparison import everything, first_screen

        return (everything if is_whole else first_screen)(self._result)

    def _rows(self) -> Sequence[Mapping[str, object]]:
        systems = self._result["systems"]
        return [{"system": name, **row} for name, report in systems.items() for row in files.item_rows(report)]

    def _grid(self) -> paper.Grid:
        return paper.of_comparison(self._result)

    def _page(self) -> "html.Page":
        return html.of_comparison(self._result, self._stage)


class Sweep(Document[SweepJson]):
    """docs/sweeps.md describes its attributes."""

    _TYPE = SweepJson

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """For a run's summary: `metric/best` and `metric/best_step`, `collapse_step` and `copying_step`."""
        return scalars.of_sweep(self._result, prefix)

    def history(self, prefix: str = "") -> dict[Step, dict[str, float]]:
        """Each step's `Report.scalars`, in order."""
        reports = zip(self._result["steps"], self._result["systems"].values(), strict=True)
        return {step: scalars.of_step(report, prefix) for step, report in reports}

    def _printed(self, is_whole: bool) -> "RenderableType":
        from earmark.output.terminal.sweep import everything, first_screen

        return (everything if is_whole else first_screen)(self._result)

    def _rows(self) -> Sequence[Mapping[str, object]]:
        from earmark.output.steps import curve_rows

        return curve_rows(self._result)

    def _grid(self) -> paper.Grid:
        from earmark.output.steps import grid

        return grid(self._result)

    def _page(self) -> "html.Page":
        return html.of_sweep(self._result)


class Audit(Document[AuditJson]):
    """docs/audit.md describes its attributes."""

    _TYPE = AuditJson

    def _printed(self, is_whole: bool) -> "RenderableType":
        from earmark.output.terminal.audit import everything, first_screen

        return (everything if is_whole else first_screen)(self._result)

    def _rows(self) -> Sequence[Mapping[str, object]]:
        shown = ("corruption", "metric", "declared", "songs", "dose_rho", "contrast", "effect", "verdict", "reason")
        return [{key: cell.get(key) for key in shown} for cell in self._result["matrix"]]

    def _grid(self) -> paper.Grid:
        return paper.of_audit(self._result)

    def _page(self) -> "html.Page":
        return html.of_audit(self._result)


class Agreement(Document[AgreementJson]):
    """docs/agreement.md describes its attributes."""

    _TYPE = AgreementJson

    def _printed(self, is_whole: bool) -> "RenderableType":
        from earmark.output.terminal.agreement import everything, first_screen

        return (everything if is_whole else first_screen)(self._result)

    def _rows(self) -> Sequence[Mapping[str, object]]:
        shares = ({**share, "level": "choice"} for share in self._result["choices"])
        rows: list[dict[str, Any]] = [*map(dict, self._result["correlations"]), *shares]
        for row in rows:
            row["low"], row["high"] = row.pop("ci") or (None, None)
        return rows

    def _grid(self) -> paper.Grid:
        return paper.of_agreement(self._result)

    def _page(self) -> "html.Page":
        return html.of_agreement(self._result, self._stage)
