from two_nodes import cluster, run_study

import rather


def test_ray_gives_the_local_numbers_even_when_a_node_dies(tmp_path, run):
    settings = {"teacher": "oracle", "labels": 6, "steps": 2000, "envs": 5, "quiet": True}
    file = tmp_path / "study.toml"
    base = f'env = "Pendulum-v1", teacher = "oracle", steps = 4000, labels = 26, labels_from = "{run.path}"'
    file.write_text(f"seeds = 4\nepisodes = 2\nbase = {{ {base} }}")
    _, expected = run_study(file, tmp_path / "local")
    here = rather.teach("CartPole-v1", out=tmp_path / "here", **settings)

    with cluster(2) as (nodes, last):
        spread = rather.teach("CartPole-v1", out=tmp_path / "spread", ray=nodes.address, **settings)
        _, numbers = run_study(
            file, tmp_path / "ray", "--ray", nodes.address, midway=lambda: nodes.remove_node(last, False)
        )
    assert len(expected) == 4 and numbers == expected
    assert (spread.path / "policy.safetensors").read_bytes() == (here.path / "policy.safetensors").read_bytes()
