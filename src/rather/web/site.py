"""What the routes share: the run, and who is asking."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rather.feedback.records import OWNER
from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.web.address import Address
from rather.web.guards import RATE, RateLimit

ABSENCE_SECONDS = 5.0  # an open page reports twice a second, and a reload takes less than this


@dataclass
class Site:
    folder: RunFolder
    store: Store
    address: Address
    training: bool  # without a trainer, the run's budget of labels does not apply
    commands: Mapping[str, str] = field(default_factory=dict)  # what the owner can run next, by label
    last_visit: float = float("-inf")
    limit: RateLimit = field(default_factory=RateLimit)

    def __post_init__(self) -> None:
        self.config = self.folder.read_manifest()["config"]
        self.shows_text = self.folder.holds_text_run
        # A browser shares cookies between ports, so each run has its own.
        self.cookie = f"rather-{self.store.id}"

    @property
    def watched(self) -> bool:
        """Whether a browser has a page open."""
        return time.monotonic() - self.last_visit < ABSENCE_SECONDS

    def admit(self, token: str | None) -> str:
        rater = self.store.roster.holder(token) if token else None
        if not self.limit.allows(rater):
            raise HTTPException(429, f"The limit is {RATE} requests a second.", {"Retry-After": "1"})
        if rater is None:
            raise HTTPException(
                401, "This link is incomplete or has been revoked. Open the full link, or ask for a new one."
            )
        return rater

    def answers_wanted(self, rater: str) -> int | None:
        """How many more the trainer could use from this rater, or None if there is no limit."""
        if self.store.roster.is_excluded(rater):
            return 0
        if not self.training:
            return None
        return 0 if self.store.done else max(0, self.config["labels"] - self.store.label_count())


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(_site)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def rater(request: Request, site: ThisSite, bearer: Bearer) -> str:
    return site.admit(bearer.credentials if bearer else request.cookies.get(site.cookie))


ThisRater = Annotated[str, Depends(rater)]


async def owner(name: ThisRater) -> None:
    if name != OWNER:
        raise HTTPException(403, "Only the run's owner can do that. If that is you, open the printed link again.")
