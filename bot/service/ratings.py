"""Sets an issue's type, priority, effort and areas, wherever no person has had a say."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from pydantic import RootModel
from sqlalchemy import Engine

from bot.enrich.label_names import area_name, group_of, label_for
from bot.enrich.type_rules import IN_DOUBT, type_named
from bot.github.api.errors import GitHubError, RefusedError
from bot.github.api.models import Issue, OfferedType, TimelineEvent
from bot.github.read.thread import Thread
from bot.github.write.issue_fields import IssueField, read_fields, read_value, write_value
from bot.github.write.labels import ensure_label, remove_label
from bot.service.tracker import label_events, usable_labels
from bot.store.issues import IssueIndex, label_subject
from report_formats.model import Rating, Report

log = logging.getLogger(__name__)

_COLOURS = {"type": "d4c5f9", "priority": "f9d0c4", "effort": "bfdadc"}


async def publish_ratings(
    thread: Thread, login: str, report: Report, engine: Engine, names: Mapping[str, str]
) -> None:
    """Safe to repeat. A failure is only logged, since the verdict matters more than its ratings.

    `thread` must hold the issue as it is now.
    `names` maps the keys of `labels` in verdict.yml to a label, or to "" for none.
    """
    index = IssueIndex(engine, thread.repository.id)
    try:
        publisher = _RatingWriter(
            thread,
            login,
            names,
            await usable_labels(thread),
            await thread.timeline(),
            index,
            await asyncio.to_thread(index.own, thread.issue.number),
        )
        await publisher.publish(report)
    except GitHubError as error:
        log.warning("%s was not classified on GitHub. %s", thread.issue.html_url, error)


@contextmanager
def _optional() -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        log.warning("A rating was not set. %s", error)


@dataclass(frozen=True)
class _RatingWriter:
    thread: Thread
    login: str
    names: Mapping[str, str]
    labels: list[str]  # The repository's.
    timeline: list[TimelineEvent]
    index: IssueIndex
    recorded: Mapping[str, str]
    to_add: list[str] = field(default_factory=list)
    to_remove: set[str] = field(default_factory=set)

    async def publish(self, report: Report) -> None:
        if self.thread.issue.state == "closed":
            return  # Its ratings are history.
        if report.type_reason not in ("", IN_DOUBT):
            with _optional():
                await self._set_type(report.issue_type)
        with _optional():
            await self._set_levels(report)
        self._set_areas([area.value for area in report.areas])
        await self._write_labels()

    async def _set_levels(self, report: Report) -> None:
        ratings = {"priority": report.priority, "effort": report.effort}
        fields = await read_fields(self.thread) if any(ratings.values()) else {}
        for group, rating in ratings.items():
            key = f"{group}_{rating.value.lower()}" if rating else ""
            if rating is None or self.names.get(key) == "" or self._is_settled(self._group(group)):
                continue
            if group in fields and await self._set_field(fields[group], rating):
                self._swap(self._group(group), [])
            else:
                await self._set_label(group, key)

    async def _set_type(self, kind: str) -> None:
        present = self.thread.issue.type.name if self.thread.issue.type else None
        events = [each for each in self.timeline if (each.event or "").startswith("issue_type_")]
        is_foreign = (present or events) and self.recorded.get("type", "") != present
        if is_foreign or self._by_others(events) or self._is_settled(self._group("type")):
            return
        if self.names.get(kind) == "":
            return
        wanted = await self._type_for(kind)
        if wanted and wanted == present:
            return
        if wanted or present:
            await self._record("type", wanted or "")
            now = None
            with suppress(RefusedError):
                now = (
                    await self.thread.client.update(Issue, self.thread.path, {"type": wanted})
                ).type
            if wanted and now and now.name == wanted:  # Without access it is silently dropped.
                self._swap(self._group("type"), [])
                return
        await self._set_label("type", kind)

    async def _type_for(self, kind: str) -> str | None:
        path = f"{self.thread.repository_path}/issue-types"
        try:
            types = (await self.thread.client.get(RootModel[list[OfferedType]], path)).root
        except RefusedError:  # A person's repository, or an older GitHub.
            return None
        named = filter(None, (type_named([each.name]) for each in types if each.is_enabled))
        return min((name for its_kind, name in named if its_kind == kind), key=len, default=None)

    async def _set_field(self, field: IssueField, rating: Rating) -> bool:
        """False if the field can't take the rating, so that a label has to."""
        subject = f"field:{field.id}"
        was_cleared = any(event.event == "issue_field_removed" for event in self.timeline)
        try:
            present = await read_value(self.thread, field)
            if present != self.recorded.get(subject) or (was_cleared and not present):
                return True
            if (wanted := field.option(rating.value)) is None:
                return False
            if wanted != present:
                await write_value(self.thread, field, wanted)
                await self._record(subject, wanted)
        except RefusedError:
            return False
        return True

    async def _set_label(self, group: str, key: str) -> None:
        wanted = label_for(key, self.labels, self.names)
        if wanted and wanted not in self.labels:
            wanted = await ensure_label(self.thread, wanted, color=_COLOURS[group])
        self._swap(self._group(group), [wanted] if wanted else [])

    def _set_areas(self, areas: list[str]) -> None:
        wanted = [label for label in self.labels if label.lower() in map(str.lower, areas)]
        group = [*wanted, *filter(area_name, self._seen_labels())]
        if wanted and not self._is_settled(group):
            self._swap(group, wanted)

    def _seen_labels(self) -> set[str]:
        """Those that the issue has, or once had."""
        past = {event.label.name for event in self.timeline if event.label}
        return past | {label.name for label in self.thread.issue.labels}

    def _group(self, group: str) -> list[str]:
        return [name for name in self._seen_labels() if group_of(name, self.names) == group]

    def _is_settled(self, group: list[str]) -> bool:
        """Whether anyone but Verdict has added or removed one of these labels."""
        present = {label.name for label in self.thread.issue.labels}
        for name in group:
            events = label_events(self.timeline, [name])
            is_recorded = label_subject(name) in self.recorded
            # Under a person's token, only the record tells Verdict's doing from that person's.
            is_own = is_recorded and (self.login.endswith("[bot]") or name in present)
            if self._by_others(events) or ((events or name in present) and not is_own):
                return True
        return False

    def _by_others(self, events: list[TimelineEvent]) -> bool:
        return any(event.actor is None or event.actor.login != self.login for event in events)

    def _swap(self, group: list[str], wanted: list[str]) -> None:
        self.to_add.extend(wanted)
        self.to_remove.update(group)

    async def _write_labels(self) -> None:
        """Replacing the whole set would undo what people do meanwhile."""
        present = {label.name for label in self.thread.issue.labels}
        if missing := [name for name in self.to_add if name not in present]:
            for name in missing:
                await self._record(label_subject(name), name)  # Before its webhook can come.
            await self.thread.client.post(f"{self.thread.path}/labels", {"labels": missing})
        for name in sorted((present & self.to_remove).difference(self.to_add)):
            await remove_label(self.thread, name)

    async def _record(self, subject: str, value: str) -> None:
        await asyncio.to_thread(self.index.record_own, self.thread.issue.number, subject, value)
