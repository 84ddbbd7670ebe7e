"""Scores CarRacing runs as Chin A Foeng does: 100 tracks, 500 frames, the shaped reward. Name the run folders."""

import sys

import rather
from rather.control.diagnostics.evaluation import evaluate

TRACKS, FRAMES = 100, 500
AS_PUBLISHED = {"shaped": True, "sketch": False}

if __name__ == "__main__":
    for path in sys.argv[1:]:
        config = rather.Run(path).config
        config = config.model_copy(update={"screen": config.screen.model_copy(update=AS_PUBLISHED)})
        env = config.training_environment(config.env).make(FRAMES // config.screen.repeat)
        print(f"{path}: {evaluate(rather.load_policy(path), env, TRACKS, seed=0).mean_return:.1f}", flush=True)
