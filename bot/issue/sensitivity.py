"""Whether a report may describe a vulnerability, whose test should not be published unasked."""

import re

from bot.issue.reading import visible_text
from bot.issue.snapshot import IssueSnapshot

_LABEL = re.compile(r"security|vulnerab", re.IGNORECASE)
_WORDING = re.compile(
    r"\b(vulnerab(le|ilit(y|ies))|security (issue|hole|flaw|bug|risk|problem)|exploit(able)?"
    r"|CVE-\d{4}-\d+|GHSA(-\w{4}){3}|RCE|XSS|SSRF|XXE|ReDoS|(remote|arbitrary) code execution"
    r"|(sql|command|code|shell|template|header) injection|(path|directory) traversal|zip slip"
    r"|prototype pollution|privilege escalation|(auth\w{0,12}|sandbox) (bypass|escape)"
    r"|denial.of.service|an attacker)\b",
    re.IGNORECASE,
)
# Templates tell people not to report vulnerabilities here, in a comment or a box to tick.
_TEMPLATE_LINE = re.compile(r"^ {0,8}[-*] \[[ xX]\].*|^.*\bfound \d+ vulnerabilit.*", re.MULTILINE)


def is_security_label(name: str) -> bool:
    return bool(_LABEL.search(name))


def suspects_vulnerability(issue: IssueSnapshot) -> bool:
    if any(map(is_security_label, issue.labels)):
        return True
    body = _TEMPLATE_LINE.sub("", visible_text(issue.body))
    return bool(_LABEL.search(issue.title) or _WORDING.search(f"{issue.title}\n{body}"))
