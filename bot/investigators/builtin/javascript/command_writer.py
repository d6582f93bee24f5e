"""Writes the test for a call to one of the project's own programs."""

import posixpath

from bot.investigators.builtin import wording
from bot.investigators.builtin.commands import Command, CommandFinding
from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import render
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.spec_file import SpecFile
from bot.investigators.builtin.javascript.writer import TOO_SLOW
from bot.investigators.builtin.language import Written
from bot.investigators.builtin.plan import Differs, Hangs, Raises
from bot.verify.candidate import Symptom

_SECONDS = 60
_STILL_WRONG = "the output is still the reported one"
_RUN = f"""\
/** Runs Node in a new folder that holds `files`, and reads those back afterwards. */
function run(args, {{ files = {{}}, input = "", seconds = {_SECONDS} }} = {{}}) {{
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "test-"));
  try {{
    for (const [name, text] of Object.entries(files)) {{
      fs.mkdirSync(path.dirname(path.join(cwd, name)), {{ recursive: true }});
      fs.writeFileSync(path.join(cwd, name), text);
    }}
    const options = {{ cwd, input, encoding: "utf8", timeout: seconds * 1000 }};
    const result = spawnSync(process.execPath, args, options);
    assert.ok(result.error?.code !== "ETIMEDOUT", `{TOO_SLOW} ${{seconds}} seconds`);
    const kept = Object.keys(files).filter((name) => fs.existsSync(path.join(cwd, name)));
    const after = kept.map((name) => [name, fs.readFileSync(path.join(cwd, name), "utf8")]);
    return {{ ...result, files: Object.fromEntries(after) }};
  }} finally {{
    fs.rmSync(cwd, {{ recursive: true }});
  }}
}}"""
_PROGRAM = n.Name("program")


def write_command_test(finding: CommandFinding, control: Command | None, home: Home) -> Written:
    command, file = finding.command, SpecFile(home)
    match finding.goal:
        case Raises(kind, text):
            title, message = f"does not crash with {kind}", f"{kind}: {text}".rstrip(": ")
            lines = [
                f"const {{ stdout, stderr }} = {_run(command)};",
                f"const crashed = (stdout + stderr).includes({render.quoted(text or kind)});",
                f"assert.ok(!crashed, {render.quoted(message)});",
            ]
        case Hangs(seconds):
            title, message = "finishes", TOO_SLOW
            lines = [f"{_run(command, n.Property('seconds', n.Constant(seconds)))};"]
        case Differs() if finding.partial:
            title, message = "does not give the wrong lines", _STILL_WRONG
            wrong = n.Array(tuple(map(n.Constant, finding.wrong.split("\n"))))
            lines = [
                f"const wrongLines = {render.text(wrong)};",
                f"const {{ stdout }} = {_run(command)};",
                "const hasAll = wrongLines.every((line) => stdout.includes(line));",
                f"assert.ok(!hasAll, {render.quoted(message)});",
            ]
        case Differs():
            title, message = "does not give the wrong output", _STILL_WRONG
            place = f"files[{render.quoted(finding.file)}]" if finding.file else "stdout"
            lines = [
                f"const wrongOutput = {render.quoted(finding.wrong)};",
                f"const result = {_run(command)};",
                f"assert.ok(result.{place} !== wrongOutput, {render.quoted(message)});",
            ]
    path = home.place(wording.snake(f"{command.program} {title}"))
    _add_helpers(file, home, home.bench.project.programs[command.program], path)
    test = file.add(title, lines, seconds=_SECONDS)
    call = _run(control) if control else 'run(["--check", program])'
    passing = [f"assert.strictEqual({call}.status, 0);"]
    name = file.add("works otherwise" if control else "can be loaded", passing, seconds=_SECONDS)
    tests = ((test, Symptom("AssertionError", message)),)
    return Written(path, {path: file.text(command.program, path)}, tests, name)


def _add_helpers(file: SpecFile, home: Home, script: str, path: str) -> None:
    for module in ("assert", "fs", "os", "path"):
        file.need_whole(module)
    file.need("spawnSync", "node:child_process")
    relative = render.quoted(posixpath.relpath(script, posixpath.dirname(path) or "."))
    if home.is_esm and not home.is_compiled:
        file.need("fileURLToPath", "node:url")
        file.use(f"const program = fileURLToPath(new URL({relative}, import.meta.url));")
    else:
        file.use(f"const program = path.join(__dirname, {relative});")
    file.use(_RUN)


def _run(command: Command, *extra: n.Property) -> str:
    options = list(extra)
    if command.stdin is not None:
        options.insert(0, n.Property("input", n.Constant(command.stdin)))
    if command.files:
        files = (n.Property(name, n.Constant(text)) for name, text in command.files.items())
        options.insert(0, n.Property("files", n.Object(tuple(files))))
    arguments = n.Array((_PROGRAM, *map(n.Constant, command.arguments)))
    return render.text(n.call("run", arguments, *([n.Object(tuple(options))] if options else [])))
