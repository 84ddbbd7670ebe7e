"""Wrote the data set in lerobot-v3/, with LeRobot's own library (0.4.4). It needs an environment of its own.

Three episodes share each video. A frame's grey level and its state both say which frame it is.
"""

from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

LENGTHS = 13, 21, 17
PICTURE = {"dtype": "video", "shape": (64, 96, 3), "names": ["height", "width", "channels"]}
FEATURES = {
    "observation.state": {"dtype": "float32", "shape": (2,), "names": ["episode", "frame"]},
    "action": {"dtype": "float32", "shape": (2,), "names": ["grey", "none"]},
    "observation.images.front": PICTURE,
    "observation.images.side": PICTURE,
}

data = LeRobotDataset.create("rather/greys", 30, FEATURES, root=Path(__file__).with_name("lerobot-v3"))
grey = 20
for episode, length in enumerate(LENGTHS):
    for frame in range(length):
        pictures = {"front": grey, "side": 255 - grey}
        row = {f"observation.images.{name}": np.full((64, 96, 3), each, np.uint8) for name, each in pictures.items()}
        row |= {"observation.state": np.array([episode, frame], np.float32), "action": np.array([grey, 0], "f4")}
        data.add_frame(row | {"task": f"task {episode}"})
        grey += 4
    data.save_episode()
data.finalize()
