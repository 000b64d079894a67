"""Choose the `Create` for a call of gh, and the `Finder` for an intent."""

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Create, Finder
from safeexec.remote.github import api, config
from safeexec.remote.github.base import GhCreate
from safeexec.remote.github.call import Call
from safeexec.remote.github.comments import CommentCreate, CommentFinder
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.issues import IssueCreate, IssueFinder
from safeexec.remote.github.merges import MergeCreate, MergeFinder
from safeexec.remote.github.objects import Json
from safeexec.remote.github.pulls import PullCreate, PullFinder
from safeexec.remote.github.releases import ReleaseCreate, ReleaseFinder
from safeexec.remote.github.repository import GitHubRepository, choose_repository
from safeexec.remote.github.review_comments import ReviewCommentCreate, ReviewCommentFinder
from safeexec.remote.github.review_threads import ReviewThreadCreate, ReviewThreadFinder
from safeexec.remote.github.reviews import ReviewCreate, ReviewFinder
from safeexec.remote.github.threads import repository_in_url
from safeexec.store.ledger import Intent
from safeexec.system.run import find_programs

_FINDERS = {
    finder.kind: finder
    for finder in (
        IssueFinder,
        PullFinder,
        CommentFinder,
        ReviewFinder,
        ReviewCommentFinder,
        ReviewThreadFinder,
        MergeFinder,
        ReleaseFinder,
    )
}


def plan_create(call: Call, policy: Policy) -> Create | None:
    """Return the create for a call, or None if we could not find its object afterwards.

    Whatever was read of gh's input is then in `call.inputs`.
    """
    try:
        return _from_api(call, policy) if call.verb == "api" else _from_verb(call, policy)
    except NotACreate:
        return None


def _from_verb(call: Call, policy: Policy) -> Create:
    repository = repository_in_url(call) or choose_repository(call)
    opens_editor = call.verb in ("issue create", "pr create") and call.at_terminal and config.prefers_editor()
    if not repository or opens_editor:
        raise NotACreate
    match call.verb:
        case "issue create":
            return IssueCreate(call, repository, policy)
        case "pr create":
            return PullCreate(call, repository, policy)
        case "release create":
            return ReleaseCreate(call, repository, policy)
        case "pr merge":
            return MergeCreate(call, repository, policy)
        case "pr review":
            return ReviewCreate(call, repository, policy)
    return CommentCreate(call, repository, policy)


def _from_api(call: Call, policy: Policy) -> Create:
    repository, path = api.read_endpoint(call)
    payload = api.read_payload(call)
    if path == ["graphql"]:
        payload = api.graphql_request(call, payload)
    return create_for_post(call, repository, path, payload, policy)


def create_for_post(
    call: Call, repository: GitHubRepository, path: list[str], payload: Json, policy: Policy
) -> GhCreate:
    """Return the create for a POST to an endpoint that `api.read_endpoint` gave, or raise NotACreate."""
    match path:
        case ["graphql"]:
            return ReviewThreadCreate(call, repository.host, policy, payload)
        case ["pulls", number, "comments"]:
            return ReviewCommentCreate(call, repository, policy, payload, int(number))
        case ["pulls", number, "comments", parent, "replies"]:
            return ReviewCommentCreate(call, repository, policy, payload | {"in_reply_to": parent}, int(number))
        case ["issues"]:
            return IssueCreate(call, repository, policy, payload)
        case ["pulls"]:
            return PullCreate(call, repository, policy, payload)
        case ["releases"]:
            return ReleaseCreate(call, repository, policy, payload)
        case ["pulls", number, "reviews"]:
            return ReviewCreate(call, repository, policy, payload, int(number))
    return CommentCreate(call, repository, policy, payload, int(path[1]))


def finder_for(intent: Intent) -> Finder | None:
    """Return the finder for an intent, or None if the intent is not GitHub's."""
    if intent.kind not in _FINDERS:
        return None
    for program in find_programs("gh"):
        return _FINDERS[intent.kind](program, GitHubRepository(*intent.place.split("/")))
    raise CannotTell("gh is not on PATH")
