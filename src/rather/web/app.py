"""The pages, the films and version 1 of the HTTP API."""

import mimetypes

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from rather.errors import RatherError, StorageError
from rather.feedback.store import Conflict
from rather.web import owner, playing, rating
from rather.web.guards import SecurityMiddleware
from rather.web.pages import STATIC, pages
from rather.web.site import Site

API = "/api/v1"
STATUS = {StorageError: 507, Conflict: 409, RatherError: 422}

mimetypes.add_type("text/javascript", ".js")  # Windows may have it as plain text, which modules refuse


def create_app(shared: Site) -> FastAPI:
    app = FastAPI(title="Rather", version="1", openapi_url=f"{API}/openapi.json", docs_url=None, redoc_url=None)
    app.state.site = shared
    app.include_router(pages)
    app.include_router(rating.router, prefix=API)
    app.include_router(owner.router, prefix=API)
    app.include_router(playing.router, prefix=API)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(SecurityMiddleware, address=shared.address)

    @app.exception_handler(RatherError)
    async def refused(request: Request, error: RatherError) -> Response:
        status = next(status for kind, status in STATUS.items() if isinstance(error, kind))
        return JSONResponse({"detail": str(error)}, status)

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
