from bot.triage.stored_test import recipe, stored_candidate
from bot.verify.candidate import Argument, Candidate, Check, ProjectCall, Symptom
from report_formats import json
from report_formats.model import Ground
from tests.support.reports import full_report


def stored(files, written, verdict):
    reproduction = {"files": files, "command": [], "recipe": written}
    report = full_report(reproduction=reproduction, verdict=verdict)
    return stored_candidate(json.parse(json.render(report)))


def test_a_test_comes_back_whole_from_its_report():
    call = ProjectCall("parse", "a.py", 3, (Argument("text", ("str",), "''"),))
    candidate = Candidate(
        "test_a.py",
        {"test_a.py": "the test"},
        (Check("It fails.", "test_a", Symptom("KeyError"), calls=(call,)),),
        "test_control",
        "No error.",
        control_file={"test_b.py": "the control"},
        ground=Ground(kind="model", text="It is wrong."),
    )
    assert stored(candidate.files, recipe(candidate), "as_described") == candidate


def test_a_test_of_the_first_release_comes_back_without_its_wrapper():
    written = {
        "path": "test_a.py",
        "checks": [{"claim": "It fails.", "test": "test_a", "symptom": {"kind": "KeyError"}}],
        "control": "test_control",
        "expected": "No error.",
        "reporters_word": True,
        "strict_files": {"test_a.py": "any error fails this"},
    }
    candidate = stored({"test_a.py": "other errors pass this"}, written, "reproduced")
    assert candidate.files == {"test_a.py": "any error fails this"}
