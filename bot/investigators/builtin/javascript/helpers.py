"""The few functions that a written test may need beside its steps, and the modules they use."""

from bot.investigators.builtin.language import TOO_SLOW

RUN_SECONDS = 60
_LATE = f"`{TOO_SLOW.text} ${{seconds}} seconds`"
_TIME_OUT = f'throw Object.assign(new Error({_LATE}), {{ name: "{TOO_SLOW.kind}" }});'
FINISHES_WITHIN = f"""\
/** No timer can interrupt a busy loop, but the time limit of `vm` can. */
function finishesWithin(seconds, call) {{
  try {{
    return vm.runInNewContext("call()", {{ call }}, {{ timeout: seconds * 1000 }});
  }} catch (error) {{
    if (error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    {_TIME_OUT}
  }}
}}"""
WITH_ENVIRONMENT = """\
async function withEnvironment(variables, call) {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  try {
    await call();
  } finally {
    for (const name of Object.keys(variables)) delete process.env[name];
    Object.assign(process.env, before);
  }
}"""
OUTPUT_OF = """\
/** What `call` prints before it returns, or ends the program. */
async function outputOf(call) {
  const [log, write, exit] = [console.log, process.stdout.write, process.exit];
  const ended = new Error("the program ended");
  let output = "";
  process.stdout.write = (text) => Boolean((output += text));
  console.log = (...values) => (output += `${util.format(...values)}\\n`);
  process.exit = () => assert.fail(ended);
  try {
    await call();
  } catch (error) {
    if (error !== ended) throw error;
  } finally {
    [console.log, process.stdout.write, process.exit] = [log, write, exit];
  }
  return output.replace(/\\n+$/, "");
}"""
RUN = f"""\
/** Runs the program, which must not crash, in a new folder that holds `files`. */
function run(args, {{ files = {{}}, input = "", seconds = {RUN_SECONDS} }} = {{}}) {{
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "test-"));
  try {{
    for (const [name, text] of Object.entries(files)) {{
      fs.mkdirSync(path.dirname(path.join(cwd, name)), {{ recursive: true }});
      fs.writeFileSync(path.join(cwd, name), text);
    }}
    const options = {{ cwd, input, encoding: "utf8", timeout: seconds * 1000 }};
    const done = spawnSync(process.execPath, [program, ...args], options);
    if (done.error?.code === "ETIMEDOUT") {{
      {_TIME_OUT}
    }}
    const crash = /^(\\w+).*?(?:: (.*))?(?:\\n +at .*)+/m.exec(done.stderr + done.stdout);
    if (crash) throw Object.assign(new Error(crash[2]), {{ name: crash[1], stack: crash[0] }});
    assert.doesNotMatch(done.stderr, /\\n +at /);
    const read = (name) => [name, fs.readFileSync(path.join(cwd, name), "utf8")];
    const kept = Object.keys(files).filter((name) => fs.existsSync(path.join(cwd, name)));
    return {{ stdout: done.stdout, files: Object.fromEntries(kept.map(read)) }};
  }} finally {{
    fs.rmSync(cwd, {{ recursive: true }});
  }}
}}"""
MODULES = {
    FINISHES_WITHIN: ("vm",),
    OUTPUT_OF: ("assert", "util"),
    RUN: ("assert", "fs", "os", "path"),
}
