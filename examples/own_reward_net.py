"""A reward net of your own: a residual MLP with LayerNorm.

python examples/own_reward_net.py
rather teach Pendulum-v1 --reward-net examples.own_reward_net:make_net
"""

from torch import nn

import rather

HIDDEN = 64


class ResidualBlock(nn.Module):
    """Normalises first, as a transformer's feed-forward block does."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(HIDDEN), nn.Linear(HIDDEN, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN)
        )

    def forward(self, rows):
        return rows + self.layers(rows)


def make_net(width):
    """One member of the ensemble, from [rows, width] to [rows, 1]. A row is one step."""
    return nn.Sequential(nn.Linear(width, HIDDEN), ResidualBlock(), nn.LayerNorm(HIDDEN), nn.Linear(HIDDEN, 1))


if __name__ == "__main__":
    run = rather.teach("Pendulum-v1", reward_net=make_net, teacher="oracle", labels=20, steps=20_000, quiet=True)
    reward = rather.load_reward(run, reward_net=make_net)  # a run folder holds weights, and never code

    upright, hanging = [1, 0, 0], [-1, 0, 0]  # the angle's cosine and sine, and its speed
    print(f"Reward when upright: {reward(upright, [0], upright):.2f}")
    print(f"Reward when hanging: {reward(hanging, [0], hanging):.2f}")
    print(f"Mean return: {run.evaluate(10).mean_return:.0f}")
