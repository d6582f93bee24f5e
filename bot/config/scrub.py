"""Take secrets and host paths out of text before anyone else sees it.

Every pattern here runs in linear time, because the text comes from issues and from test output.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, get_origin
from urllib.parse import unquote

from pydantic import BaseModel, SecretStr

from bot.config.settings import Settings
from report_formats.document import TERMINAL_ESCAPE
from report_formats.model import Report

REDACTED = "[redacted]"

# From this length on, a secret does not turn up in other text by chance.
_UNMISTAKABLE_LENGTH = 16
# Blanking a password such as "postgres" in every sentence would give it away.
_PLAIN_WORD = re.compile(r"[A-Za-z]{1,8}|\d{1,4}")

_TOKEN = re.compile(
    r"""
      gh[pousr]_[A-Za-z0-9]{36,}+(?![\w-]|\.\w)   # GitHub's fixed form, whatever comes before
    | eC1hY2Nlc3MtdG9rZW46[A-Za-z0-9+/=]++        # "x-access-token:" in a Basic header
    | (?:(?<![\w-])|(?<=\\[nrt])|(?<=%3A)|(?<=[\d\[]m))(?:
        (?:gh[pousr]|github_pat)_[\w-]{16,}+(?>(?:\.[\w-]++)*)
      | sk-[\w-]{32,}+                            # Anthropic, OpenAI, OpenRouter, DeepSeek
      | AIza[\w-]{35}                             # Google
      | (?:gsk_|hf_|xai-)[A-Za-z0-9]{32,}+        # Groq, Hugging Face, xAI
    )
    """,
    re.VERBOSE | re.ASCII,
)
_LOWERCASE_NAME = re.compile(r"(?>(?:[a-z]{1,15}+(?:[._-]|$))+)")
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?>(?:[^-]++|-(?!----))*)"
    r"(?P<end>-----END [A-Z ]{1,40}-----)?"
)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}")

_SECRET_VARIABLE = re.compile(
    r"(?:API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD)$|BEARER_TOKEN", re.IGNORECASE
)
_URL_CREDENTIALS = re.compile(r"://(?P<user>[^\s/:@]*)(?::(?P<password>[^\s/]*))?@")
_URL_PASSWORD_OPTION = re.compile(r"[?&]password=([^\s&]+)")

# A path starts a word, or follows an escaped line break or a compiler's -I or -L. One below
# /work/repo or /work/env is the sandbox's, even on a host whose home is /work.
_PATH_START = r"(?:(?<![\w.~-])(?<!:/)|(?<=\\[nrt])|(?<=-[IL]))(?!/work/(?:repo|env)\b)"
_PATH_END = r"(?![\w-]|\.\w)"
_SHARED_FOLDERS = {"/", "/usr", "/usr/local", "/tmp"}

_SURROGATE = re.compile("[\ud800-\udfff]")


class Scrubber:
    """Removes `secrets` and well-known tokens, and renames `paths` (host path to its stand-in)."""

    def __init__(self, secrets: Iterable[str], paths: Mapping[str, str]) -> None:
        known = {secret.strip() for secret in secrets} - {""}
        long = {secret for secret in known if len(secret) >= _UNMISTAKABLE_LENGTH}
        words = {secret for secret in known if _PLAIN_WORD.fullmatch(secret)}
        self._long_secrets = re.compile(f"{_any_of(long)}|(?<=:){_any_of(words)}(?=@)")
        self._short_secrets = re.compile(rf"(?<!\w){_any_of(known - long - words)}(?!\w)")
        self._stand_ins = {path.rstrip("/"): name for path, name in paths.items() if path != "/"}
        self._paths = re.compile(_PATH_START + _any_of(self._stand_ins) + _PATH_END)

    @classmethod
    def for_settings(
        cls, settings: Settings, *, secrets: Iterable[str] = (), paths: Iterable[Path] = ()
    ) -> Self:
        """Know this deployment's secrets and folders, and those of one job besides."""
        folders = [
            *((path, "[host]") for path in paths),
            (Path(sys.base_prefix), "[python]"),
            (Path(sys.prefix), "[verdict]"),
            (Path(__file__).parents[2], "[verdict]"),
            (settings.data_dir, "[data]"),
            (Path.home(), "~"),
        ]
        stand_ins = {
            spelling: name
            for folder, name in folders
            for spelling in (str(folder.absolute()), os.path.realpath(folder))
            if spelling not in _SHARED_FOLDERS
        }
        return cls([*secrets, *_deployment_secrets(settings)], stand_ins)

    @classmethod
    def for_log(cls, settings: Settings) -> Self:
        """For the operator's own log, where the host's paths are of use."""
        return cls(_deployment_secrets(settings), {})

    def text(self, text: str) -> str:
        """Scrub `text`. The result can be encoded as UTF-8 and holds no NUL."""
        return _also_without_colours(self._text, text)

    def _text(self, text: str) -> str:
        text = self._paths.sub(lambda path: self._stand_ins[path[0]], self._without_secrets(text))
        return self._short_secrets.sub(REDACTED, text).replace("\0", "\ufffd")

    def report(self, report: Report) -> Report:
        scrubbed: Report = _map_strings(report, self.text)
        if not (scrubbed.reproduction and report.reproduction):
            return scrubbed
        scrub = partial(_also_without_colours, self._replayed_text)
        replayed = {
            name: _map_strings(getattr(report.reproduction, name), scrub)
            for name in ("files", "command")
        }
        reproduction = scrubbed.reproduction.model_copy(update=replayed)
        return scrubbed.model_copy(update={"reproduction": reproduction})

    def _replayed_text(self, text: str) -> str:
        """Scrub what will be run again, leaving what a test may well hold by chance.

        That is a short secret, or a top-level folder such as /app. Neither can have come from
        the host, since tests are written from the issue and the repository.
        """
        return self._paths.sub(
            lambda path: self._stand_ins[path[0]] if path[0].count("/") > 1 else path[0],
            self._without_secrets(text),
        )

    def _without_secrets(self, text: str) -> str:
        text = _KEY_BLOCK.sub(_redact_key, _SURROGATE.sub("\ufffd", text))
        return self._long_secrets.sub(REDACTED, _TOKEN.sub(_redact_token, text))


def _also_without_colours(scrub: Callable[[str], str], text: str) -> str:
    """The renderers drop terminal escapes, and would so join a secret that one had split."""
    text = scrub(text)
    if "\x1b" not in text:
        return text
    shown = TERMINAL_ESCAPE.sub("", text).replace("\x1b", "\ufffd")
    scrubbed = scrub(shown)
    return text if scrubbed == shown else scrubbed


def _any_of(literals: Iterable[str]) -> str:
    """A pattern for any of `literals`, the longest winning. With none, it matches nothing."""
    longest_first = sorted(filter(None, literals), key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})"


def _redact_token(match: re.Match[str]) -> str:
    return match[0] if _LOWERCASE_NAME.fullmatch(match[0]) else REDACTED


def _redact_key(block: re.Match[str]) -> str:
    """Code that only names the header stays. A key whose end was cut off loses its lines."""
    if block["end"] and _KEY_LINE.search(block[0]):
        return REDACTED
    return _KEY_LINE.sub(REDACTED, block[0])


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, BaseModel):
        update = {
            name: _map_strings(getattr(value, name), change)
            for name, field in type(value).model_fields.items()
            if get_origin(field.annotation) is not Literal
        }
        return value.model_copy(update=update)
    if isinstance(value, dict):
        return {change(key): _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change) for item in value]
    return change(value) if type(value) is str else value  # An enum member is not text.


def _deployment_secrets(settings: Settings) -> Iterator[str]:
    values = {name: _revealed(value) for name, value in settings if value is not None}
    for name, value in [*values.items(), *os.environ.items()]:
        if _SECRET_VARIABLE.search(name):
            yield value
        for password in _url_passwords(value):
            yield from (password, unquote(password))
    if key := values.get("private_key"):
        yield from _key_lines(key)


def _revealed(setting: object) -> str:
    return setting.get_secret_value() if isinstance(setting, SecretStr) else str(setting)


def _url_passwords(text: str) -> Iterator[str]:
    for url in _URL_CREDENTIALS.finditer(text):
        yield url["password"] or url["user"]  # Some indexes take a token as the user name.
    yield from _URL_PASSWORD_OPTION.findall(text)


def _key_lines(key: str) -> list[str]:
    """The lines of the App's key, one by one, so that a part of it is caught too."""
    if "-----BEGIN" not in key:
        # A key that can't be read is reported by the server, and can't leak from here.
        with suppress(OSError, ValueError, RuntimeError):
            key = Path(key).expanduser().read_text(encoding="ascii")
    lines = key.replace("\\n", "\n").splitlines()
    return [line for line in lines if len(line) >= _UNMISTAKABLE_LENGTH and "-----" not in line]
