"""Words that tell the failing example from the working one, the wanted output and the patch."""

import re

from bot.issue.reading.model import Role


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z_])(?:{pattern})(?![A-Za-z_])", re.IGNORECASE)


_NOT = r"(?:not|n't|n’t|nt|never|no longer|stopped)"
_CRASH = _words(
    r"crash\w{0,3}|rais(?:es|ed|ing|e)|throw(?:s|n|ing)?|threw|exceptions?|errors?|tracebacks?"
    r"|fail(?:s|ed|ing|ure)?|blows? up|fehler|erreur|erro|falla|ошибк\w{1,2}|报错|异常|エラー"
)
HANG = _words(
    r"hang(?:s|ing)?(?! indent)|freezes?|(?:infinite|endless) loop|(?:runs?|loops?|takes?) forever"
    rf"|\w{{0,5}}{_NOT} (?:terminates?|finish(?:es)?|halts?)|never (?:returns|ends|completes)"
)
WRONG = _words(
    r"wrong(?:ly)?|incorrect(?:ly)?|unexpected(?:ly)?|inconsistent(?:ly)?|invalid|bugs?|broken"
    r"|regression|instead|should(?:n't)?|expected|strange|weird|missing|lost|loses|ignore[sd]"
    r"|drops|dropped|extra|trailing|false[- ]positive"
    r"|spurious|mistaken\w{0,2}|accidentally|does(?: not|n't)|fails"
    r"|falsch\w{0,2}|incorrect[oae]|faux|неверн\w{1,3}|错误"
)
INTERMITTENT = _words(
    r"flak[ye]\w{0,5}|intermittent(?:ly)?|sporadic(?:ally)?|non-?deterministic(?:ally)?"
    r"|(?:sometimes|randomly)(?: \w{1,12}){0,2} (?:fail|raise|throw|crash)\w{0,3}|occasional(?:ly)?"
    r"|(?:fail|crash|happen|raise|throw)\w{0,3}(?: \w{1,20})? (?:sometimes|randomly|at random)"
    r"|now and then|once in a while|(?:not|n't)(?: \w{1,12})? every time"
    r"|(?:one|\d) times? in \w{1,9}|manchmal|parfois|a veces"
)
WISHED_ERROR = _words(
    r"\w{0,60}(?:Error|Exception)\W{1,3}(?:should|must|ought to|to|is expected to|would)"
    r" (?:be|have been) (?:raised|thrown)"
)
_WANTS_ERROR = _words(
    r"(?:should|must|ought to|expect\w{0,2}(?: \S{1,40})? to) (?:raise|throw)"
    rf"|{WISHED_ERROR.pattern}"
)
_SAME = _words(
    r"(?:should|must|ought|expect\w{0,3}|supposed)(?!n't| not\b)"
    r"(?:[ :,]{1,3}(?!not\b)[\w']{1,12}){0,6}?"
    r"[ :]{1,3}(?:the same(?! as| way)|(?:equal|identical|agree)(?! to| with))"
)
# Where two cues start together, the one listed first wins: "works as expected" is not a wish.
_ROLES = {
    Role.PATCH: (
        r"work-? ?arounds?|(?:proposed|possible|suggested|potential) "
        r"(?:fix|solution|patch|change)|(?:simple|easy|the|this|following|a|my) (?:fix|patch)"
        r"|(?:fix|fixes|fixed|solve[sd]?) (?:it|this|the \w{1,12}|by|with)"
        r"|(?:source|code) (?:for|of) \S{1,60} is|culprit|offending (?:line|code)"
    ),
    Role.FAILING: (
        rf"\w{{0,6}} ?{_NOT} work(?:s|ing)?(?: as expected)?|not (?:as |what (?:I |is )?)?expected"
        r"|actual(?:ly)?|observed|current(?:ly)?|instead(?! of)|what happen(?:s|ed)|fail(?:s|ing)"
        r"|crash(?:es)?|raises|throws|wrong(?:ly)?|incorrect(?:ly)?|broken|unexpected|buggy"
        r"|(?:to )?reproduc\w{1,5}|should (?:work|pass|run|not)|shouldn't"
        r"|but|however|whereas|while|got|(?:I|we) get|obtenido|obtenu|tatsächlich\w{0,2}"
    ),
    Role.WORKING: (
        r"work(?:s|ed|ing)(?:(?: \w{1,9})? as expected)?|(?:is|are) (?:fine|ok|okay|correct)"
        r"|correctly|as expected|passes|succeeds|no (?:problem|error|issue)s?|ok|fine"
        r"|funciona|fonctionne|funktioniert"
    ),
    Role.EXPECTED: (
        r"expe\w{0,2}ct\w{0,6}(?: to happen)?|expec\w{1,3}ed|should(?! not)|ought to|desired"
        r"|want(?:ed)?|would (?:like|be)|correct (?:\w{1,9} )?(?:is|would be)|correct \w{1,9}"
        r"|supposed to|ideally|esperad[oa]|attendu|erwartet\w{0,2}|ожида\w{1,8}|期望|预期"
    ),
    Role.ENVIRONMENT: r"environment|system info\w{0,8}|pip (?:list|freeze)|show_versions",
}
_CUE = _words("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))
_CODE_SPAN = re.compile(r"`[^`]{1,2000}+`")
_MAX_LABEL = 40
_SIGNS = str.maketrans(dict.fromkeys("❌✗✘", " wrong ") | dict.fromkeys("✅✓✔", " ok "))
_DENIAL = re.compile(rf"(?:{_NOT}|fails to|should) (?:\w{{1,12}} ){{0,3}}$", re.IGNORECASE)
_INTRODUCES = re.compile(
    rf"(?:{_ROLES[Role.EXPECTED]})(?:[ ,]{{1,2}}(?:to|be|is|was|it|the|this|that|as|of|see|get|have"
    r"|something|like|follow\w+|instead|here|look|happen|(?:return|give|print|produce|output"
    r"|result|value|answer|behaviou?r)s?)){0,6}(?: \([^()]{0,200}\))?\W{0,6}$",
    re.IGNORECASE,
)
_OLD_RELEASE = re.compile(r"(?:in|on|with|before|until|under) \W{0,3}(?:version |v)?\d+\.\d")


def tells_of_crash(words: str) -> bool:
    return bool(_CRASH.search(words))


def complains_of(kind: str, words: str) -> bool:
    """Whether they say, in plain words, that it "raises a validation error" or should not."""
    parts = re.findall(r"[A-Z]+[a-z0-9]*", kind)
    verb = (
        r"rais(?:es|ed)|throws|threw|fails with|gives|I get|got|should(?: not|n't) (?:raise|throw)"
    )
    return bool(parts[1:] and _words(rf"(?:{verb}) (?:an? |the )?{' ?'.join(parts)}").search(words))


def wanted_error(words: str) -> str | None:
    """The error that they wish for, or "" if any will do. None if a result would do as well."""
    for sentence in re.split(r"\n|\. ", words):
        if _WANTS_ERROR.search(sentence) and not re.search(r"\b(?:or|either|warning)\b", sentence):
            named = re.search(r"\b[A-Z]\w{0,60}Error\b", sentence)
            return named[0] if named else ""
    return None


def wants_the_same(words: str) -> bool:
    """Whether they wish for two results to be equal."""
    return bool(_SAME.search(words))


def role_of(words: str) -> Role:
    """The role that `words` give to the code beside them. The last cue decides."""
    plain = _CODE_SPAN.sub("``", words).translate(_SIGNS)
    roles = [_role(cue, plain) for cue in _CUE.finditer(plain)]
    if Role.PATCH in roles:
        return Role.PATCH
    return next((role for role in reversed(roles) if role is not Role.NEUTRAL), Role.NEUTRAL)


def role_of_lead(words: str) -> Role:
    """Like `role_of`, for the sentence before a block, which may be a wish about something else."""
    role = role_of(words)
    return Role.UNCLEAR if role is Role.EXPECTED and not _INTRODUCES.search(words) else role


def _role(cue: re.Match[str], words: str) -> Role:
    role = Role(str(cue.lastgroup))
    if role is Role.ENVIRONMENT and len(words) > _MAX_LABEL:
        return Role.NEUTRAL
    is_denied = _DENIAL.search(words, max(0, cue.start() - 40), cue.start())
    # "Works in 1.2" is said of the failing code.
    once_worked = _OLD_RELEASE.search(words, cue.start(), cue.end() + 20)
    return Role.FAILING if role is Role.WORKING and (is_denied or once_worked) else role
