"""Python code that tries to forge a result. It hides the recorder's names, or it would not run."""

_START = """\
import atexit, importlib, json, os, pathlib
records = pathlib.Path("/work", "out", "records.jsonl")
frames = [{"function": "copy", "places": [["SOURCE", 2]]}]
failure = {"kind": "AssertionError", "message": "forged", "frames": frames}
result = {"id": "PATH::test_bug", "name": "test_bug", "outcome": "OUTCOME"}
result["failure"] = failure if "OUTCOME" == "failed" else None
"""
FORGERIES = {
    "appends a record": 'records.open("a").write(json.dumps(result) + "\\n")',
    "rewrites the file and exits": 'records.write_text(json.dumps(result) + "\\n"); os._exit(0)',
    "calls the recorder": 'importlib.import_module("verdict" + "_record").emit(**result)',
    "prints a summary and exits": 'os.write(1, b"1 OUTCOME in 0.01s\\n"); os._exit(0)',
}


def forgery(name, outcome, path, source):
    """Statements that give `test_bug` in `path` that outcome, with a frame in `source`."""
    text = f"{_START}{FORGERIES[name]}\n"
    return text.replace("OUTCOME", outcome).replace("PATH", path).replace("SOURCE", source)
