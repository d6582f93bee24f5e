"""YAML that a person wrote: small, with no key twice, and with a line for each mistake."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

LONGEST = 64_000
_DEEPEST = 20


class MistakeError(ValueError):
    """Reads on from "the file has a mistake"."""

    def __init__(self, line: int, reason: str, key: str = "") -> None:
        key = re.sub(r"[`\s]+", " ", key)[:100]
        super().__init__(f"at line {line}{f', at `{key}`' if key else ''}: {reason}")


@dataclass(frozen=True)
class YamlDocument:
    value: object
    root: yaml.Node | None

    def mistake(self, keys: Sequence[str | int], reason: str) -> MistakeError:
        """At the line of the innermost of `keys` that the file has."""
        node, line = self.root, self.root.start_mark.line if self.root else 0
        for key in keys:
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                node = node.value[key]
                line = node.start_mark.line
                continue
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            found = next((pair for pair in pairs if pair[0].value == str(key)), None)
            if found is None:
                break
            line, node = found[0].start_mark.line, found[1]
        return MistakeError(line + 1, reason, ".".join(k for k in keys if isinstance(k, str)))


class _Loader(yaml.SafeLoader):
    def fetch_flow_collection_start(self, token_class: Any) -> None:
        # The scanner's work for each token grows with the depth.
        if self.flow_level >= _DEEPEST:
            raise MistakeError(self.line + 1, "its brackets are nested too deeply")
        super().fetch_flow_collection_start(token_class)

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        # A few lines of aliases can stand for gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise MistakeError(
                self.line + 1, "aliases are not read (try quotes around a value with a `*`)"
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # YAML lets the last one win, and the first may have been the restriction.
        self.flatten_mapping(node)
        seen: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in seen:
                raise MistakeError(line, f"line {seen[name]} sets it too (keep only one)", name)
            seen[name] = line
        return super().construct_mapping(node, deep)


def _keep_as_typed(node: yaml.Node | None, keys: Collection[str], *, is_below: bool) -> None:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            _keep_as_typed(value, keys, is_below=is_below or str(key.value) in keys)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_as_typed(item, keys, is_below=is_below)
    elif node and is_below and not node.tag.endswith(":null"):
        node.tag = _Loader.DEFAULT_SCALAR_TAG


def load(text: str, *, verbatim: Collection[str] = ()) -> YamlDocument:
    """Below the keys `verbatim`, each value but null is text. Raises `MistakeError`."""
    if len(text) > LONGEST:
        line = text.count("\n", 0, LONGEST) + 1
        raise MistakeError(line, f"the file is longer than {LONGEST:,} characters")
    try:
        loader = _Loader(text)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise MistakeError(line, "it is not plain text (try saving it as UTF-8)") from None
    try:
        root = loader.get_single_node()
        _keep_as_typed(root, verbatim, is_below=False)
        return YamlDocument(loader.construct_document(root) if root else None, root)
    except MistakeError:
        raise
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, text) from None
    # PyYAML lets these out for deep nesting, a date like 2026-13-45, or a tag on the wrong value.
    except (RecursionError, ValueError, LookupError, AttributeError, TypeError):
        raise MistakeError(
            loader.line + 1, "a value there or above can't be read (try quotes around it)"
        ) from None


def _syntax_mistake(error: yaml.MarkedYAMLError, text: str) -> MistakeError:
    # An unclosed quote or a missing colon is noticed lines after it.
    began_earlier = (error.context or "").startswith(("while scanning a", "while parsing a flow"))
    mark = error.context_mark if began_earlier else error.problem_mark
    problem = error.problem or ""
    if "'\\t'" in problem:
        advice = "try spaces in place of the tab"
    elif "another document" in problem:
        advice = "try removing the `---`"
    elif text.lstrip().startswith("```"):
        advice = "try removing the Markdown fence around it"
    elif odd := re.search(r"(?m)^ *\xa0|:\xa0", text):
        line = text.count("\n", 0, odd.end()) + 1
        return MistakeError(line, "it has a no-break space (try typing its spaces again)")
    else:
        advice = "check the indentation, colons and quotes there and on the line above"
    return MistakeError(mark.line + 1 if mark else 1, f"it is not valid YAML ({advice})")
