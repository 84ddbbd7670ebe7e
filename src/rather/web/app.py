"""The pages, the films and version 1 of the HTTP API."""

import mimetypes
from pathlib import Path
from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from rather.errors import RatherError, StorageError
from rather.feedback.store import AlreadyAnswered
from rather.web import owner, rating, site
from rather.web.guards import Guards
from rather.web.site import Bearer, Site, ThisSite

API = "/api/v1"
STATIC = Path(__file__).parent / "static"
COOKIE_SECONDS = 30 * 24 * 3600
STATUS = {StorageError: 507, AlreadyAnswered: 409}

mimetypes.add_type("text/javascript", ".js")  # Windows may have it as plain text, which modules refuse
pages = APIRouter(include_in_schema=False)


def create_app(shared: Site) -> FastAPI:
    app = FastAPI(title="Rather", version="1", openapi_url=f"{API}/openapi.json", docs_url=None, redoc_url=None)
    app.state.site = shared
    app.include_router(pages)
    app.include_router(rating.router, prefix=API)
    app.include_router(owner.router, prefix=API)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guards, address=shared.address)

    @app.exception_handler(RatherError)
    async def refused(request: Request, error: RatherError) -> Response:
        return JSONResponse({"detail": str(error)}, STATUS.get(type(error), 422))

    @app.exception_handler(HTTPException)
    async def barred(request: Request, error: HTTPException) -> Response:
        if request.url.path.startswith(API):
            return await http_exception_handler(request, error)
        return PlainTextResponse(error.detail, error.status_code, error.headers)  # a person reads it

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"}, 422)

    return app


@pages.get("/")
def rating_page(request: Request, shared: ThisSite, bearer: Bearer, token: str | None = None) -> Response:
    """Trades the link's token for a cookie, which scripts cannot read and the address bar does not show."""
    if token is None:
        site.rater(request, shared, bearer)
        return FileResponse(STATIC / "rate.html")
    shared.admit(token)
    response = RedirectResponse("/", 303)
    public = shared.address.public_origin or ""
    response.set_cookie(shared.cookie, token, COOKIE_SECONDS, httponly=True, secure=public.startswith("https:"))
    return response


@pages.get("/dashboard", dependencies=[Depends(site.owner)])
def dashboard_page() -> Response:
    return FileResponse(STATIC / "dashboard.html")


@pages.get("/films/{name}.mp4", dependencies=[Depends(site.rater)])
def film(name: Annotated[str, fastapi.Path(pattern=r"^[a-z0-9-]{1,64}$")], shared: ThisSite) -> Response:
    path = shared.folder.film(name)
    if not path.is_file() or path.is_symlink():
        raise HTTPException(404, "That film is missing.")
    return FileResponse(path, media_type="video/mp4", headers={"Cache-Control": "private, max-age=3600"})
