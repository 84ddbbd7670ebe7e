"""The routes of the page on which the owner demonstrates."""

from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException
from pydantic import BaseModel, Field

from rather.web.identity import owner
from rather.web.rating import MAX_ID
from rather.web.site import Game, ThisSite

router = APIRouter(prefix="/play", dependencies=[Depends(owner)], include_in_schema=False)


def _game(site: ThisSite) -> Game:
    if site.game is None:
        raise HTTPException(404, "Nothing is being demonstrated here.")
    if site.stopped:
        raise HTTPException(503, "The command has stopped. Every episode is saved.")
    return site.game


ThisGame = Annotated[Game, Depends(_game)]


class Scene(BaseModel):
    """The episode as it stands."""

    picture: str = Field(description="a JPEG, in base 64")
    steps: int
    over: bool = Field(description="and stored")
    episodes: list[int] = Field(description="the ids of those that are stored")


@router.get("/controls")
def controls(game: ThisGame) -> dict[str, object]:
    return {"legend": game.legend, "waits": game.waits, "moves_per_second": game.moves_per_second}


@router.post("/moves")
def move(keys: Annotated[list[str], Body(embed=True, max_length=32)], game: ThisGame, site: ThisSite) -> Scene:
    game.move(keys)
    return scene(game, site)


@router.post("/start")
def start(game: ThisGame, site: ThisSite) -> Scene:
    game.start()
    return scene(game, site)


@router.post("/finish")
def finish(game: ThisGame, site: ThisSite) -> Scene:
    game.finish()
    return scene(game, site)


@router.post("/discard")
def discard(episode: Annotated[int, Body(embed=True, ge=1, le=MAX_ID)], game: ThisGame, site: ThisSite) -> Scene:
    site.store.demonstrations.discard(episode)
    return scene(game, site)


@router.get("/scene")
def scene(game: ThisGame, site: ThisSite) -> Scene:
    picture, episodes = b64encode(game.picture).decode(), site.store.demonstrations.ids()
    return Scene(picture=picture, steps=game.steps, over=game.over, episodes=episodes)
