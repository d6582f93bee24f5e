"""Asks the investigators in turn, and has their tests judged."""

import logging
from dataclasses import replace
from functools import partial

from bot.investigators.builtin import BuiltinInvestigator
from bot.investigators.protocol import Brief, Investigation, Investigator
from bot.support.errors import CancelledError, VerdictError
from bot.triage.context import TriageContext
from bot.triage.judge import best_evidence, proof_of_fix
from bot.triage.results import Conclusion
from bot.triage.stored_test import stored_candidate
from bot.verify.evidence import EarlierTrial
from bot.workspace.languages.protocol import InstallError
from report_formats.model import Report, Verdict

_log = logging.getLogger(__name__)


def fixed_since(context: TriageContext, earlier: Report | None) -> Conclusion | None:
    """If the test in an earlier report now passes, that settles it with no investigator."""
    stored = stored_candidate(earlier)
    if not (earlier and stored):
        return None
    before, base = earlier.base.commit, context.base.commit
    # After a forced push, that commit may no longer be trusted code.
    if before == base or not context.past.mirror.contains(base, before):
        return None
    context.stages.begin("Running the stored test")
    trial = EarlierTrial(f"`{before[:7]}` (the base of the last report)", before, ())
    evidence = proof_of_fix(context, [stored], trial)
    by_model = earlier.appendix.investigator == "model"
    found = Investigation(candidates=(stored,))
    return Conclusion(found, evidence, by_model, earlier.appendix.model) if evidence else None


def investigate(
    context: TriageContext, model: Investigator | None, hint: str, earlier: Report | None
) -> Conclusion:
    context.stages.begin("Investigating")
    installed = context.installed
    brief = Brief(
        context.issue,
        context.reading,
        installed.base,
        context.options,
        context.conditions,
        hint,
        releases={one.name: partial(installed.at, one.commit) for one in context.past.releases},
    )
    found = built_in = _ask(BuiltinInvestigator(), brief)
    if model:
        context.stages.begin("Investigating with the model")
        found = _ask(model, replace(brief, earlier=built_in))
    not_the_models = [{}, *(candidate.files for candidate in built_in.candidates)]
    if earlier and (stored := stored_candidate(earlier)):
        objection = found.explanation.objection if found.explanation else None
        found = replace(found, candidates=(*found.candidates, replace(stored, objection=objection)))
        not_the_models += [] if earlier.appendix.investigator == "model" else [stored.files]
    evidence = best_evidence(context, found)
    by_model = bool(evidence and evidence.candidate.files not in not_the_models)
    conclusion = Conclusion(found, evidence, by_model)
    if conclusion.verdict is Verdict.INCONCLUSIVE and built_in.ran_quoted_code:
        return _from_the_past(context, brief, found) or conclusion
    return conclusion


def _from_the_past(context: TriageContext, brief: Brief, today: Investigation) -> Conclusion | None:
    """Fixed code gives no hint of which call, input or output a report is about."""
    if (before := context.past.likeliest) is None:
        return None
    context.stages.begin("Searching history")
    try:
        then = _ask(
            BuiltinInvestigator(), replace(brief, bench=context.installed.at(before.commit))
        )
    except InstallError:
        return None
    evidence = proof_of_fix(context, then.candidates, before)
    found = replace(today, candidates=then.candidates, tried=then.tried)
    return Conclusion(found, evidence) if evidence else None


def _ask(investigator: Investigator, brief: Brief) -> Investigation:
    """An investigator's own fault must not cost the maintainer the rest of the report."""
    try:
        return investigator.investigate(brief)
    except (CancelledError, InstallError, VerdictError):
        raise
    except Exception as error:
        _log.exception("An investigator failed")
        earlier = brief.earlier or Investigation()
        note = f"An investigator stopped on a fault in Verdict itself (`{type(error).__name__}`)."
        return replace(earlier, tried=(*earlier.tried, note), questions=())
