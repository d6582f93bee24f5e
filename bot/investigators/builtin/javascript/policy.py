"""What a plan may name. `sandboxed/guard.cjs` holds the values behind names to the same rule."""

import re

IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]{0,100}")
ARGUMENTS = "processArguments"  # The variable that a plan has in place of `process.argv`.
GLOBALS = frozenset(
    {
        *("undefined", "NaN", "Infinity", "Array", "BigInt", "Boolean", "Date", "Intl", "JSON"),
        *("Map", "Math", "Number", "Object", "Promise", "RegExp", "Set", "String", "Symbol"),
        *("WeakMap", "WeakSet", "Error", "AggregateError", "RangeError", "SyntaxError"),
        *("TypeError", "URIError", "ArrayBuffer", "DataView", "Buffer", "Blob", "Uint8Array"),
        *("Uint8ClampedArray", "Uint16Array", "Uint32Array", "Int8Array", "Int16Array"),
        *("Int32Array", "Float32Array", "Float64Array", "BigInt64Array", "BigUint64Array"),
        *("TextDecoder", "TextEncoder", "URL", "URLSearchParams", "AbortController", "console"),
        *("atob", "btoa", "decodeURI", "decodeURIComponent", "encodeURI", "encodeURIComponent"),
        *("isFinite", "isNaN", "parseFloat", "parseInt", "structuredClone", "setTimeout"),
        *("clearTimeout", "queueMicrotask", "Request", "Response", "Headers", "FormData"),
    }
)
# Not even as a plan's own variables: a test that lost the declaration would get the real thing.
FORBIDDEN_NAMES = frozenset(
    {
        *("eval", "Function", "process", "globalThis", "global", "window", "require", "module"),
        *("arguments", "Reflect", "WebAssembly", "Worker", "fetch", "WebSocket", "Deno", "Bun"),
        *("jest", "vi", "vitest", "import", "__vite_ssr_import__", "__vite_ssr_dynamic_import__"),
        *("await", "yield", "let", "$calls"),
    }
)
# These lead from any value to `Function`, to a module loader, or to a property by its name.
_FORBIDDEN_KEYS = re.compile(
    r"constructor|__proto__|__(?:lookup|define)[GS]etter__|calle[er]|prepareStackTrace"
    r"|getOwnPropertyDescriptors?|definePropert(?:y|ies)|mainModule|require|createRequire"
    r"|getThis|getFunction|getBuiltinModule|_?(?:linkedB|b)inding|dlopen|eval|Function|process|globalThis"
    r"|exec(?:File)?Sync|execFile|spawn(?:Sync)?|runIn(?:This|New)?Context|compileFunction"
)
# A standard module, and the only names that may be taken from it. None: all of them.
HARMLESS: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys(("assert", "assert/strict", "buffer", "events", "path", "querystring")),
    **dict.fromkeys(("stream", "string_decoder", "url")),
    "util": ("format", "inspect", "isDeepStrictEqual", "promisify", "types"),
}
# The test has a runner of its own, so a report's imports of these are not needed.
TEST_LIBRARIES = frozenset(
    {"vitest", "@jest/globals", "node:test", "bun:test", "mocha", "chai", "tape", "tap", "ava"}
)
# Installed beside a project, but to build it, test it or run other programs.
TOOLS = re.compile(
    r"(?:@[\w-]+/)?(?:execa|shelljs|zx|cross-spawn|tinyexec|rimraf|del|fs-extra|npm|pnpm|yarn"
    r"|ts-node|tsx|jiti|vm2|jest|turbo|husky|puppeteer|playwright)"
)
# Files that do their work as soon as they are loaded.
SCRIPTS = re.compile(r"(?:^|/)(?:bin|cli|scripts?|tools?|tasks|\w*file|[\w.]*\.config)(?:[/.]|$)")


def is_plain_key(key: str) -> bool:
    return not _FORBIDDEN_KEYS.fullmatch(key)
