"""An answer as a comment on the issue or pull request that the event is about."""

import re

from hermes.platforms._webhook.events import Event
from hermes.platforms._webhook.routes import Route, github_token
from hermes.platforms.base import Link, Outbound, PlatformError, Reply
from hermes.platforms.base.serving import RequestError
from hermes.platforms.markup.render import to_html
from hermes.platforms.markup.spans import Styled, without_mentions

LONGEST_COMMENT = 65_536
_MARK = "<!-- hermes -->"
_ISSUE = r"[A-Za-z0-9][\w-]*/(?!\.+/)[\w.-]+/issues/\d+"


def issue_of(route: Route, event: Event) -> str:
    """Its path in the API."""
    repo = event.as_name(route.extra("repo") or "{repository.full_name}")
    chosen = route.extra("pr_number")
    for number in [chosen] if chosen else ["{number}", "{issue.number}", "{pull_request.number}"]:
        if re.fullmatch(_ISSUE, path := f"{repo}/issues/{event.as_name(number)}", re.ASCII):
            return path
    raise RequestError(422, "It names no issue or pull request to comment on. See deliver_extra.repo and pr_number.")


def is_own_comment(event: Event) -> bool:
    """Answering it would never end."""
    return str(event.find("comment.body")).startswith(_MARK)


def comment_body(text: Styled) -> str:
    """On a single line, since Markdown leaves such a block of HTML alone."""
    html = to_html(without_mentions(text), "<br>")
    return f"{_MARK}\n<div>{html}</div>".replace("\n", "&#10;").replace("&#10;", "\n", 1)


async def comment(link: Link, issue: str, message: Outbound) -> str:
    url = f"{link.settings.text('BASE_URL', 'https://api.github.com').rstrip('/')}/repos/{issue}/comments"
    headers = {"Authorization": f"Bearer {github_token(link.profile)}", "Accept": "application/vnd.github+json"}
    body = {"body": comment_body(message.text)}
    reply = await link.request("POST", url, headers=headers, json=body, allow_redirects=False)
    if reply.status == 201:
        return str(reply.json().get("id", ""))
    wait = _wait_asked_for(reply, link.now())
    raise PlatformError(
        f"GitHub refused the comment (HTTP {reply.status}). GITHUB_TOKEN must be allowed to write issues there.",
        passing=bool(wait) or reply.status in (401, 429) or reply.status >= 500,
        retry_after=wait,
    )


def _wait_asked_for(reply: Reply, now: float) -> float:
    after, reset = reply.headers.get("Retry-After", ""), reply.headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return max(1, int(after))
    is_used_up = reply.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal()
    return max(1, int(reset) - now) if is_used_up else 0
