"""A stateful stand-in for the GitHub API on loopback, with fault injection.

It shows what gh and safeexec do, not what GitHub does. Not modelled: search, git transport, projects,
milestones, teams, sub-issues and attachments. What is not modelled is an error, and is listed in `unsupported`.
"""

from tests.remote.standin.objects import TOKEN
from tests.remote.standin.server import ENTERPRISE_HOST, GATEWAY_HOST, Fault, StandIn

__all__ = ["ENTERPRISE_HOST", "GATEWAY_HOST", "TOKEN", "Fault", "StandIn"]
