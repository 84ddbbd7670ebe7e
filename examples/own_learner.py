"""A learner of your own, in plain PyTorch: advantage-weighted regression (Peng et al. 2019), for discrete actions."""

import torch
from torch import nn

import rather


class Awr(rather.Learner):
    def __init__(self, task: rather.Task):
        self.horizon, self.gamma, width = 64, task.gamma, task.spaces.observation.width
        self.actor = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, task.spaces.action.width))
        self.critic = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1), nn.Flatten(1))
        self.optimiser = torch.optim.Adam([*self.actor.parameters(), *self.critic.parameters()], 0.01)
        self.policy = rather.Policy.from_module(task.spaces, self.actor)

    def observe(self, steps: rather.Transitions, rewards):
        super().observe(steps, rewards)
        before, after = map(self.policy.preprocess, (steps.observations, steps.next_observations))
        self.rollout = before, after, steps.actions, rewards + steps.mixed_in, steps.terminated, steps.truncated

    def update(self, ending, remaining, critic_only=False):
        before, after, actions, rewards, terminated, truncated = map(torch.tensor, self.rollout)  # [time, copies, ...]
        next_values = self.critic(after).detach().masked_fill(terminated, ending)
        returns = (1 - self.gamma) * rewards + self.gamma * next_values  # in units of one step's reward
        for t in reversed(range(len(returns) - 1)):  # TD(λ)
            returns[t] += 0.95 * self.gamma * ~(terminated | truncated)[t] * (returns[t + 1] - next_values[t])
        advantages = returns - self.critic(before).detach()
        weights = ((advantages - advantages.mean()) / (advantages.std() + 1e-8)).exp().clamp(max=20)
        for _ in range(20):
            log_probabilities = (self.actor(before).log_softmax(-1) * actions).sum(-1)
            self.optimiser.zero_grad()
            ((self.critic(before) - returns).square().mean() - (weights * log_probabilities).mean()).backward()
            self.optimiser.step()
        self.policy.publish(self.actor)

    def state_dict(self):
        return {name: getattr(self, name).state_dict() for name in ("actor", "critic", "optimiser")}

    def load_state_dict(self, state):
        for name, part in state.items():
            getattr(self, name).load_state_dict(part)


if __name__ == "__main__":
    run = rather.teach("CartPole-v1", learner=Awr, teacher="oracle", labels=30, steps=30_000)
    print(f"Mean return: {run.evaluate().mean_return:.1f}, where random actions get 22")
