"""Who is asking. A program sends a token. A browser has a cookie for each rater, and a tab names its run and rater."""

import hashlib
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rather.feedback.records import OWNER
from rather.web.guards import RATE
from rather.web.site import Site, ThisSite

COOKIE_SECONDS = 30 * 24 * 3600

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def admit(site: Site, name: str | None) -> str:
    if not site.limit.allows(name):
        raise HTTPException(429, f"The limit is {RATE} requests a second.", {"Retry-After": "1"})
    if name is None:
        raise HTTPException(
            401, "This link is incomplete or has been revoked. Open the full link, or ask for a new one."
        )
    return name


def set_cookie(response: Response, site: Site, name: str, token: str) -> None:
    cookie = f"{_cookie_prefix(site)}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    secure = (site.address.public_origin or "").startswith("https:")
    response.set_cookie(cookie, token, COOKIE_SECONDS, httponly=True, secure=secure)


def cookie_holders(request: Request, site: Site) -> set[str | None]:
    """The raters whose links this browser has opened, with None for a link that was revoked."""
    tokens = (token for cookie, token in request.cookies.items() if cookie.startswith(_cookie_prefix(site)))
    return set(map(site.store.roster.holder, tokens))


def tab_url(path: str, site: Site, name: str) -> str:
    return f"{path}?{urlencode({'run': site.store.id, 'rater': name})}"


def rater(request: Request, site: ThisSite, bearer: Bearer) -> str:
    if request.query_params.get("run", site.store.id) != site.store.id:
        raise HTTPException(401, "This address now serves another run. Serve this tab's run here again to go on.")
    holders = {site.store.roster.holder(bearer.credentials)} if bearer else cookie_holders(request, site)
    if (named := request.query_params.get("rater")) is not None:
        return admit(site, named if named in holders else None)
    # A page that posts without a name may have been shown its query as someone else, or by another run.
    if not bearer and holders and (len(holders) > 1 or "origin" in request.headers):
        raise HTTPException(401, "This tab does not say who is answering. Reload it.")
    return admit(site, next(iter(holders), None))


ThisRater = Annotated[str, Depends(rater)]


def owner(name: ThisRater) -> None:
    if name != OWNER:
        raise HTTPException(403, "Only the run's owner can do that. If that is you, open the printed link again.")


def _cookie_prefix(site: Site) -> str:
    return f"rather-{site.store.id}"  # a browser shares cookies between ports, and so between runs
