"""The stages of a bug's triage between the install and the write-up."""

import logging
import math
import time
from dataclasses import replace
from functools import partial

from bot.investigators.builtin import BuiltinInvestigator
from bot.investigators.protocol import Brief, Investigation, Investigator
from bot.issue.conditions import read_conditions
from bot.search.likely import nearest_tests
from bot.support.errors import CancelledError, VerdictError
from bot.triage.cause.locate import fix_works, locate_cause
from bot.triage.cause.patch import unified_diff
from bot.triage.cause.simple_fix import failed_condition
from bot.triage.dossier import Dossier, Judgement
from bot.triage.history import origins
from bot.triage.history.past import Past
from bot.triage.judge import best_evidence, proof_of_fix
from bot.triage.stages import Stages
from bot.triage.stored_test import stored_candidate
from bot.verify.benches import Benches
from bot.verify.candidate import Candidate
from bot.verify.evidence import EarlierTrial, Evidence
from bot.verify.verdict import decide
from bot.workspace.languages.protocol import InstallError, TestRequest
from report_formats.model import Report, Verdict

_log = logging.getLogger(__name__)

_NEARBY_SECONDS = 60


class Examination:
    """Each method is one stage, and adds what it finds to the dossier."""

    def __init__(self, dossier: Dossier, benches: Benches, past: Past, stages: Stages) -> None:
        self._dossier = dossier
        self._benches = benches
        self._past = past
        self._stages = stages
        self._nearby_path: str | None = None

    def reach_verdict(self, model: Investigator | None, hint: str, earlier: Report | None) -> None:
        dossier, benches = self._dossier, self._benches
        stored = stored_candidate(earlier)
        if earlier and stored and self._is_fixed_since(earlier, stored):
            return
        self._stages.begin("Investigating")
        releases = {r.name: partial(benches.at, r.commit) for r in self._past.releases}
        brief = Brief(
            dossier.issue,
            dossier.reading,
            benches.first,
            dossier.options,
            read_conditions(dossier.reading),
            hint,
            releases=releases,
        )
        dossier.investigation = built_in = _ask(BuiltinInvestigator(), brief)
        if model:
            self._stages.begin("Investigating with the model")
            dossier.investigation = _ask(model, replace(brief, earlier=built_in))
        known = [{}, *(candidate.files for candidate in built_in.candidates)]
        if earlier and stored:
            found = dossier.investigation
            dossier.investigation = replace(found, candidates=(*found.candidates, stored))
            known += [] if earlier.appendix.investigator == "model" else [stored.files]
        if evidence := best_evidence(benches, self._past, dossier, self._stages):
            self._settle(evidence, by_model=evidence.candidate.files not in known)
        is_open = dossier.verdict is Verdict.INCONCLUSIVE
        if is_open and built_in.ran_quoted_code and not (evidence and decide(evidence).shown):
            self._investigate_the_past(brief)

    def _is_fixed_since(self, earlier: Report, stored: Candidate) -> bool:
        """If so, the stored test settles it, and no investigator is needed."""
        dossier, before = self._dossier, earlier.base.commit
        base = dossier.base.commit
        # After a forced push, that commit may no longer be trusted code.
        if before == base or not self._past.mirror.contains(base, before):
            return False
        self._stages.begin("Running the stored test")
        trial = EarlierTrial(f"`{before[:7]}` (the base of the last report)", before, ())
        if evidence := proof_of_fix(self._benches, [stored], trial):
            dossier.investigation = Investigation(candidates=(stored,))
            dossier.model = earlier.appendix.model
            self._settle(evidence, by_model=earlier.appendix.investigator == "model")
        return evidence is not None

    def _investigate_the_past(self, brief: Brief) -> None:
        """Fixed code gives no hint of which call, input or output a report is about."""
        dossier, before = self._dossier, self._past.likeliest
        if before is None:
            return
        self._stages.begin("Searching history")
        try:
            bench = self._benches.at(before.commit)
        except InstallError:
            return
        found = _ask(BuiltinInvestigator(), replace(brief, bench=bench))
        if evidence := proof_of_fix(self._benches, found.candidates, before):
            dossier.investigation = replace(
                dossier.investigation, candidates=found.candidates, tried=found.tried
            )
            self._settle(evidence, by_model=False)

    def _settle(self, evidence: Evidence, *, by_model: bool) -> None:
        dossier = self._dossier
        dossier.judgement = Judgement(evidence, decide(evidence), by_model)
        if evidence.landed and dossier.verdict is Verdict.ALREADY_FIXED:
            sha = evidence.landed.commit
            dossier.fixed_by = origins.describe_change(dossier, self._past, sha, sha)

    def explain(self) -> None:
        dossier, space = self._dossier, self._benches.space
        self._stages.begin("Locating the cause")
        dossier.root_cause = locate_cause(space, dossier)
        if dossier.explanation and fix_works(dossier.judgement):
            dossier.patch = unified_diff(space.base, dossier.explanation.fixed_files)
        if dossier.root_cause and dossier.confirms_bug:
            self._nearby_path = next(
                iter(nearest_tests(space.base, dossier.root_cause.locations[0].path)), None
            )
        if self._nearby_path:
            self._stages.begin("Running the nearest existing tests")
            request = TestRequest(self._nearby_path, seconds=_NEARBY_SECONDS, needs_lines=False)
            dossier.nearby = self._benches.first.run_tests(request)

    def holds_at(self, commit: str) -> bool:
        """Whether a confirmed bug may still be there at `commit`, which is newer than the base."""
        self._stages.begin("Checking the newest commit")
        has_bug = self._tester(math.inf).has_bug(commit)
        result = "fails the same way" if has_bug else "could not be run"
        self._dossier.history.append(
            f"The default branch moved to `{commit[:7]}` during this run. There the test {result}."
        )
        return has_bug is not False

    def weigh_fix(self) -> dict[str, str]:
        """The files of a draft pull request, or none, with the reason in the dossier."""
        dossier = self._dossier
        if reason := failed_condition(dossier, self._benches.first, self._nearby_path):
            dossier.fix_decision = f"No pull request was opened, because {reason}."
            return {}
        assert dossier.judgement
        assert dossier.explanation
        return {**dossier.judgement.evidence.candidate.files, **dossier.explanation.fixed_files}

    @property
    def can_bisect(self) -> bool:
        dossier = self._dossier
        if not dossier.judgement or dossier.fixed_by:
            return False
        if dossier.confirms_bug:
            return origins.can_go_back(self._benches)
        return dossier.judgement.decision.failed_at is not None

    def bisect(self, minutes: float) -> None:
        dossier = self._dossier
        self._stages.begin("Bisecting")
        tester = self._tester(time.monotonic() + minutes * 60)
        find = origins.find_introduction if dossier.confirms_bug else origins.find_fix
        find(dossier, tester, self._past)
        if dossier.introduced_by or dossier.fixed_by:
            dossier.root_cause = locate_cause(self._benches.space, dossier)
        dossier.logs["logs/bisection.log"] = "".join(
            f"{commit} {'skipped' if has_bug is None else 'fails' if has_bug else 'passes'}\n"
            for commit, has_bug in tester.seen.items()
        )

    def _tester(self, deadline: float) -> origins.Tester:
        assert self._dossier.judgement
        return origins.Tester(self._benches, self._dossier.judgement, deadline)


def _ask(investigator: Investigator, brief: Brief) -> Investigation:
    """An investigator's own fault must not cost the maintainer the rest of the report."""
    try:
        return investigator.investigate(brief)
    except (CancelledError, VerdictError):
        raise
    except Exception as error:
        _log.exception("An investigator failed")
        earlier = brief.earlier or Investigation()
        note = f"An investigator stopped on a fault in Verdict itself (`{type(error).__name__}`)."
        return replace(earlier, tried=(*earlier.tried, note))
