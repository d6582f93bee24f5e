"""The webhooks that the fake GitHub sends, and its record of them."""

import hmac
import json
import uuid
from dataclasses import dataclass, field

import aiohttp

from tests.fake_github.state import new_id, now


def signed_headers(secret, event, body, delivery_id=None):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery_id or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }


@dataclass
class Delivery:
    """One attempt. A redelivery has a new `id` and the same `guid`."""

    event: str
    payload: dict
    guid: str
    status: int = 0  # No answer.
    delivered_at: str = field(default_factory=now)
    id: int = field(default_factory=lambda: 2**60 + new_id())


class Webhooks:
    """A base of `FakeGitHub`."""

    def issue_payload(self, action, issue, sender="maintainer", **more):
        """Change the issue first. `more` holds the action's own keys, such as `changes`."""
        payload = self.documents.webhook(action, issue, sender, self.installation_id) | more
        return self._checked(f"webhook-issues-{action}", payload)

    def opened_payload(self, issue):
        return self.issue_payload("opened", issue, issue.author)

    def comment_payload(self, issue, comment):
        payload = self.documents.webhook("created", issue, comment.author, self.installation_id)
        payload["comment"] = self.documents.comment(issue, comment)
        return self._checked("webhook-issue-comment-created", payload)

    def _checked(self, schema_name, payload):
        if self.schemas:
            self.violations += self.schemas.check_webhook(schema_name, payload)
        return payload

    def deliver(self, event, payload, delivery_id=None):
        """Send a signed webhook, and return the status that it was answered with, or 0."""
        return self._run(self.send(event, payload, delivery_id))

    async def send(self, event, payload, delivery_id=None):
        delivery = Delivery(event, payload, delivery_id or str(uuid.uuid4()))
        body = json.dumps(payload).encode()
        headers = signed_headers(self.webhook_secret, event, body, delivery.guid)
        try:
            if self.webhook_url:
                sending = aiohttp.request("POST", self.webhook_url, data=body, headers=headers)
                async with sending as answer:
                    delivery.status = answer.status
        except aiohttp.ClientError:
            pass
        self.deliveries.append(delivery)
        return delivery.status

    def open_issue(self, repository, *arguments, **more):
        issue = repository.add_issue(*arguments, **more)
        assert self.deliver("issues", self.opened_payload(issue)) == 202
        return issue

    def write_comment(self, issue, author, body):
        comment = issue.add_comment(author, body)
        assert self.deliver("issue_comment", self.comment_payload(issue, comment)) in (200, 202)
        return comment
