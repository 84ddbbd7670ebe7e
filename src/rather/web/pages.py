"""What a browser asks for by URL: the pages and the films."""

import re
from html import escape
from pathlib import Path
from typing import Annotated

import fastapi
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse

from rather.feedback.records import OWNER
from rather.web import identity
from rather.web.identity import Bearer, ThisRater
from rather.web.site import Site, ThisSite

STATIC = Path(__file__).parent / "static"

pages = APIRouter(include_in_schema=False)


@pages.get("/")
def rating_page(request: Request, site: ThisSite, bearer: Bearer, token: str | None = None) -> Response:
    """Trades the link's token for a cookie, which scripts cannot read and the address bar does not show."""
    if token is not None:
        name = identity.admit(site, site.store.roster.holder(token))
        response = RedirectResponse(identity.tab_url("/", site, name), 303)
        identity.set_cookie(response, site, name, token)
        return response
    if not bearer and "rater" not in request.query_params:
        return _ask_who(site, identity.cookie_holders(request, site))
    identity.rater(request, site, bearer)
    return FileResponse(STATIC / ("play.html" if site.game else "rate.html"))


@pages.get("/dashboard")
def dashboard_page(request: Request, site: ThisSite, bearer: Bearer) -> Response:
    if "rater" not in request.query_params and OWNER in identity.cookie_holders(request, site):
        return RedirectResponse(identity.tab_url("/dashboard", site, OWNER), 303)
    identity.owner(identity.rater(request, site, bearer))
    return FileResponse(STATIC / "dashboard.html")


@pages.get("/films/{name}.mp4")
def film(
    name: Annotated[str, fastapi.Path(pattern=r"^[a-z0-9-]{1,64}$")], site: ThisSite, rater: ThisRater
) -> Response:
    if not (rater == OWNER or re.fullmatch(r"agent-\d+", name) or site.store.leases.was_shown(name, rater)):
        raise HTTPException(403, "That film is not from a query of yours.")
    path = site.folder.film(name)
    if not path.is_file() or path.is_symlink():
        raise HTTPException(404, "That film is missing.")
    return FileResponse(path, media_type="video/mp4", headers={"Cache-Control": "private, max-age=3600"})


def _ask_who(site: Site, holders: set[str | None]) -> Response:
    """For a URL with no rater in it. A browser that has opened only one rater's link is not asked."""
    names = sorted(filter(None, holders))
    if len(holders) == 1 or not names:
        return RedirectResponse(identity.tab_url("/", site, identity.admit(site, next(iter(names), None))), 303)
    links = (f'<a class="button" href="{escape(identity.tab_url("/", site, n))}">{escape(n)}</a>' for n in names)
    return HTMLResponse((STATIC / "who.html").read_text("utf-8").format(links="".join(links)))
