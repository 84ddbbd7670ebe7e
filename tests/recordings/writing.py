"""Small recordings in each format."""

import json

import av
import gymnasium as gym
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import toys  # noqa: F401 (registers Slider-v0)


def play(env, count, act=None):
    """Episodes from the seeds 0 on, at random unless there is an `act`."""
    env, episodes = gym.make(env) if isinstance(env, str) else env, []
    for seed in range(count):
        env.action_space.seed(seed)
        episode = {"observations": [env.reset(seed=seed)[0]], "actions": [], "rewards": []}
        episode |= {"terminations": [], "truncations": []}
        while not any(episode["terminations"] + episode["truncations"]):
            action = act(episode["observations"][-1]) if act else env.action_space.sample()
            observation, *rest, _ = env.step(action)
            for column, value in zip(episode.values(), (observation, action, *rest), strict=True):
                column.append(value)
        episodes.append({name: np.array(column) for name, column in episode.items()})
    return episodes


def npz(path, episodes, **changes):
    """End to end, with each episode's last observation."""
    arrays = {name: np.concatenate([each[name] for each in episodes]) for name in episodes[0]} | changes
    np.savez_compressed(path, **{name: array for name, array in arrays.items() if array is not None})
    return path


def minari(path, env, episodes, seeded=True):
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    env = gym.make(env) if isinstance(env, str) else env
    path.mkdir(parents=True)
    storage = MinariStorage.new(path / "data", env.observation_space, env.action_space, env.spec)
    storage.update_episodes([EpisodeBuffer(seed=n if seeded else 99, **each) for n, each in enumerate(episodes)])
    return path


def video(path, pictures, fps=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = [each if np.ndim(each) else np.full((32, 48, 3), each, np.uint8) for each in pictures]
    height, width, _ = pictures[0].shape
    with av.open(path, "w") as container:
        codec = "libvpx-vp9" if path.suffix == ".webm" else "libx264"
        stream = container.add_stream(codec, fps, width=width, height=height, pix_fmt="yuv420p")
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    return path


def lerobot(path, lengths, task="Reach"):
    """Of version 2.1. A frame's state is its number, and its grey is ten times that."""
    features = {name: {"dtype": "float32", "shape": [1], "names": [name]} for name in ("observation.state", "action")}
    info = {"codebase_version": "v2.1", "fps": 10, "total_episodes": len(lengths), "chunks_size": 1000}
    info["features"] = features | {"observation.images.top": {"dtype": "video", "shape": [32, 48, 3]}}
    info["data_path"] = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    info["video_path"] = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    for folder in ("meta", "data/chunk-000"):
        (path / folder).mkdir(parents=True)
    (path / "meta/info.json").write_text(json.dumps(info))
    listed = [{"episode_index": n, "tasks": [task], "length": length} for n, length in enumerate(lengths)]
    (path / "meta/episodes.jsonl").write_text("".join(json.dumps(each) + "\n" for each in listed))
    for n, length in enumerate(lengths):
        frames = np.arange(length, dtype=np.float32)
        table = pa.table({"observation.state": frames, "action": 0 * frames + n, "episode_index": [n] * length})
        pq.write_table(table, path / f"data/chunk-000/episode_{n:06d}.parquet")
        video(path / f"videos/chunk-000/observation.images.top/episode_{n:06d}.mp4", 10 * np.arange(length))
    return path


def encoder(path):
    """A tiny vision transformer with random weights."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 28, "image_size": 112}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(path)
    (path / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    return str(path)
