"""The report as `report.json`."""

from report_formats.model import Report


def render(report: Report) -> str:
    return report.model_dump_json(indent=2) + "\n"


def parse(text: str | bytes) -> Report:
    """Read a stored report, or raise `ValueError`. Keys added by a later release are ignored."""
    return Report.model_validate_json(text)
