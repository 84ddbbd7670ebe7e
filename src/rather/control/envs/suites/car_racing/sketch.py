"""CarRacing's observation, drawn in a fraction of the time: on a smaller canvas, and only what is in view."""

from itertools import product
from typing import Any

import numpy as np
import pygame
from gymnasium.envs.box2d import car_racing as stock

SHRINK = 0.3  # of the game's own canvas
PANEL = 8  # the indicators take one part in so many of the height
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Sketch:
    """Draws the observations on one track. It leaves out the running reward."""

    def __init__(self, game: Any) -> None:
        self._game, self._size = game, SHRINK * np.array([stock.WINDOW_W, stock.WINDOW_H])
        self._window = pygame.Surface((stock.WINDOW_W, stock.WINDOW_H))
        field = (2 * SQUARE - 1) * stock.PLAYFIELD, game.bg_color
        grass = [((SQUARE + at) * stock.GRASS_DIM, game.grass_color) for at in product(range(-20, 20, 2), repeat=2)]
        corners, self._colours = zip(field, *grass, *game.road_poly, strict=True)  # a tile changes colour in place
        self._points = np.array(corners, float).transpose(1, 0, 2) @ [1, 1j]  # [corners, shapes]

    def __call__(self) -> np.ndarray:
        game, (width, height) = self._game, self._size
        angle, closing_in = -game.car.hull.angle, min(game.t, 1)
        zoom = SHRINK * stock.SCALE * (0.1 * (1 - closing_in) + stock.ZOOM * closing_in)
        turn = zoom * np.exp(1j * angle)
        origin = complex(width / 2, height / 4) - turn * complex(*game.car.hull.position)
        points = turn * self._points + origin
        x, y = points.real, points.imag
        shown = np.flatnonzero((x.max(0) >= 0) & (x.min(0) <= width) & (y.max(0) >= 0) & (y.min(0) <= height))

        canvas = pygame.Surface(self._size)
        for shape, corners in zip(shown, np.stack([x.T[shown], y.T[shown]], -1).tolist(), strict=True):
            pygame.draw.polygon(canvas, list(map(int, self._colours[shape])), corners)
        game.car.draw(canvas, zoom, (origin.real, origin.imag), angle, False)
        flipped = pygame.transform.flip(canvas, False, True)
        picture = np.asarray(game._create_image_array(flipped, (stock.STATE_W, stock.STATE_H)))
        picture[-stock.STATE_H // PANEL :] = self._indicators()
        return picture

    def _indicators(self) -> np.ndarray:
        """At the game's own size. A polygon is a pixel larger than its corners say, which here would read as speed."""
        game, top = self._game, stock.WINDOW_H - stock.WINDOW_H // PANEL
        game.surf = self._window
        game._render_indicators(stock.WINDOW_W, stock.WINDOW_H)
        panel = self._window.subsurface(0, top, stock.WINDOW_W, stock.WINDOW_H - top)
        return np.asarray(game._create_image_array(panel, (stock.STATE_W, stock.STATE_H // PANEL)))
