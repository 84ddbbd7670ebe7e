"""Every setting of a run, and the defaults that follow from the environment."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, JsonValue, field_validator, model_validator

from rather.control.environments import Environment, EnvLike, name_of
from rather.control.pixels.games import ATARI, RACING, Rules, family, game_defaults, training_rules
from rather.control.pixels.screen import behind_screen
from rather.control.pixels.settings import EyesSettings, RewardEyesSettings, ScreenSettings
from rather.errors import RatherError, unknown
from rather.feedback.answers import KINDS
from rather.feedback.schedule import ScheduleSettings
from rather.feedback.teachers import TEACHERS, SimulatedRater
from rather.settings import Settings, merged, read_toml

HUMAN = "human"
LEARNERS = ("sac", "ppo", "a2c", "trpo", "reinforce")
PRESETS = {path.stem: path for path in Path(__file__).with_name("presets").glob("*.toml")}
CLIP_SECONDS = 1.5
LOOKAHEAD_SECONDS = 1 / 30  # in less, one action hardly changes what follows
FEW_LABELS = 200
# Past that there is enough to learn what actions cost and what brief events are worth, so less is blurred.
FINE_GRAINED = {
    "gentlest": 0.1,  # or all first clips are equally violent, and no answer says what effort costs
    "reward": {"points": 50, "crop": 1, "action_scale": 1, "effort_scale": 6, "sparsity": 0.004},
}
RECENT_BYTES = 200 * 2**20  # of frames, within the reach of queries
SEEING = {
    "learner": "ppo",
    "schedule": {"rounds": 30},
    "reward": {"members": 3, "hidden": [64], "learning_rate": 5e-4, "weight_decay": 0.1, "batch": 8, "updates": 40}
    | {"epochs": 1, "first_epochs": 6, "summed": True, "points": 25, "crop": 1, "action_scale": 1},
    "ppo": {"learning_rate": 5e-4, "epochs": 3},
}
Hidden = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]


class RewardSettings(Settings):
    members: int = Field(5, ge=1, le=64, description="nets in the ensemble; one alone asks at random")
    hidden: Hidden = Field((64, 64), description="layer widths")
    learning_rate: float = Field(2e-3, gt=0, description="Adam's step size")
    weight_decay: float = Field(1.0, ge=0, description="decoupled, as in AdamW")
    l2: float = Field(0, ge=0, description="the first weight of an L2 penalty that adapts to the validation loss")
    bootstrap: bool = Field(False, description="each member trains on a sample drawn with replacement")
    summed: bool = Field(False, description="a clip's score is the sum of its rewards, not 10 times their mean")
    candidates: int = Field(20, ge=1, le=1000, description="groups of clips drawn for each query; 1 asks at random")
    recent_clips: int = Field(160, ge=1, description="how far back queries reach, in clip lengths over all copies")
    window: int = Field(0, ge=0, description="if set, only this many of the latest answers are trained on")
    epochs: float = Field(4, ge=0, description="passes over the answers in a fit")
    first_epochs: float = Field(0, ge=0, description="passes in the first fit, if more")
    updates: int = Field(80, ge=1, description="gradient steps in a fit, at the least")
    batch: int = Field(32, ge=1, description="answers in a gradient step")
    points: int = Field(12, ge=1, description="steps sampled from a clip in a gradient step")
    crop: float = Field(0.7, gt=0, le=1, description="the least share of a clip that a random crop keeps")
    # With few labels, noise in the actions is the easiest thing to overfit.
    action_scale: float = Field(0.3, ge=0, description="the size of the actions among the net's inputs")
    effort_scale: float = Field(0, ge=0, description="the size among them of the actions' mean square")
    sparsity: float = Field(0, ge=0, description="the L1 cost of gates through which the net learns to ignore inputs")
    rater_error: float = Field(0.1, ge=0, lt=1, description="the share of answers assumed to be random")
    weigh_raters: bool = Field(True, description="let an unreliable rater count for less")
    joint: float = Field(0, ge=0, description="if set, it uses the policy's eyes, and trains them with this weight")


class SacSettings(Settings):
    hidden: Hidden = Field((64, 64), description="layer widths")
    learning_rate: float = Field(3e-3, gt=0, description="Adam's step size")
    batch: int = Field(256, ge=1, description="transitions in an update")
    steps_per_update: int = Field(16, ge=1, description="environment steps for each update")
    lookahead: int = Field(1, ge=1, le=100, description="steps of reward in a critic's target: 1/30 s at real speed")
    tau: float = Field(0.03, gt=0, le=1, description="how fast the target critics follow")
    buffer_megabytes: int = Field(256, ge=1, description="the replay buffer's limit")


class OnPolicySettings(Settings):
    hidden: Hidden = Field((64, 64), description="the policy's layer widths; [] makes it linear")
    critic_hidden: Hidden = Field((64, 64), description="the critic's layer widths")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's first step size, which falls to a tenth")
    horizon: int = Field(128, ge=1, description="steps of each environment between updates")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="lambda in the advantage estimate")
    entropy: float = Field(0.0, ge=0, description="the weight of the entropy bonus")
    gradient_norm: float = Field(0.5, gt=0, description="the limit on it, for PPO and A2C")


class PpoSettings(OnPolicySettings):
    batch: int = Field(256, ge=2, description="transitions in a gradient step")
    epochs: int = Field(8, ge=1, description="passes over each rollout")
    clip: float = Field(0.2, gt=0, description="the limit on the probability ratio")


class A2cSettings(OnPolicySettings):
    horizon: int = Field(5, ge=1, description="steps of each environment between updates")


class TrpoSettings(OnPolicySettings):
    batch: int = Field(256, ge=2, description="transitions in a gradient step of the critic")
    epochs: int = Field(8, ge=1, description="the critic's passes over each rollout")
    max_kl: float = Field(0.01, gt=0, description="the trust region")


class ReinforceSettings(OnPolicySettings):
    learning_rate: float = Field(1e-2, gt=0, description="Adam's first step size, which falls to a tenth")
    horizon: int = Field(32, ge=1, description="steps of each environment between updates")
    gae_lambda: float = Field(1.0, ge=0, le=1, description="at 1, returns are Monte Carlo")
    baseline: bool = Field(True, description="subtract a learned value from each return")


class Config(Settings):
    env: str = Field(description="a Gymnasium id, module:Id or module:factory")
    env_kwargs: dict[str, JsonValue] = Field({}, description="passed to the environment")
    train_kwargs: dict[str, JsonValue] = Field({}, description="passed too, but not when the policy is scored")
    fall_penalty: float = Field(0, ge=0, description="if set, training runs on past terminations at this true cost")
    preset: str = Field("", description="a published set-up, which other settings override")
    seed: int = Field(0, ge=0, description="with a simulated teacher, one seed gives one result")

    teacher: str = Field(HUMAN, description="human, a simulated teacher, or module:function")
    raters: tuple[SimulatedRater, ...] = Field((), description="simulated raters in place of the teacher's")
    ask: str = Field("", max_length=500, description="the goal, shown above the clips")
    instructions: str = Field("", max_length=20_000, description="longer guidance for raters")
    labels: int = Field(30, ge=0, le=1_000_000, description="answers in all")
    answer: tuple[str, ...] = Field(("choice",), min_length=1, description="kinds of answer, asked in turn")
    k: int = Field(2, ge=2, le=6, description="clips in a choice or a ranking")
    overlap: float = Field(0.1, ge=0, le=1, description="the share of queries that go to two raters")
    lease_seconds: float = Field(120, gt=0, description="how long a query is kept for one rater")
    queue: int = Field(4, ge=1, le=10_000, description="queries kept filmed and ready")
    true_reward: bool = Field(False, description="train on the environment's reward, and ask nothing")
    labels_from: str = Field("", description="a run or an export whose labels this run starts with")
    reward_from: str = Field("", description="a run or an export whose reward is used, asking nothing")
    policy_from: str = Field("", description="a run or an export whose policy this run starts with")
    env_weight: float = Field(0, description="how much of the environment's reward is added to the learned one")
    learned_weight: float = Field(1, ge=0, description="how much of the learned reward the learner gets")

    learner: str = Field("sac", description="sac for bounded continuous actions, otherwise ppo")
    steps: int = Field(60_000, ge=1, description="environment steps: 2,000 a label, and 60,000 at least")
    envs: int = Field(16, ge=1, le=1024, description="copies of the environment")
    gentlest: float = Field(1, ge=0, le=1, description="in the warm-up, the copies' actions are scaled from 1 to this")
    envpool: bool = Field(True, description="step the copies in EnvPool, where that can be done")
    threads: int = Field(0, ge=0, le=1024, description="for EnvPool and convolutions; 0 is one for each core")
    device: str = Field("cpu", description="where the nets train: cpu, cuda, cuda:N or mps")
    gamma: float = Field(0.99, gt=0, lt=1, description="the discount: 1 - 5 / time limit, within 0.9 to 0.99")
    max_episode_steps: int = Field(10_000, ge=1, description="in training: the environment's time limit, or 10,000")
    steps_per_second: float = Field(30, gt=0, le=10_000, description="real speed: 1 / dt, or render_fps")
    clip_steps: int = Field(45, ge=1, le=2000, description="1.5 s at real speed, within 20 to 200 steps")

    screen: ScreenSettings = ScreenSettings()
    eyes: EyesSettings = EyesSettings()
    reward_eyes: RewardEyesSettings = RewardEyesSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    reward: RewardSettings = RewardSettings()
    sac: SacSettings = SacSettings()
    ppo: PpoSettings = PpoSettings()
    a2c: A2cSettings = A2cSettings()
    trpo: TrpoSettings = TrpoSettings()
    reinforce: ReinforceSettings = ReinforceSettings()

    @classmethod
    def from_values(cls, values: Mapping[str, Any], as_it_is: bool = False) -> Self:
        """From a user's settings, laid over the preset that they name and, unless `as_it_is`, their game's."""
        if "env" not in values:
            raise RatherError("Name an environment, as in `rather teach Pendulum-v1`.")
        name = str(values.get("preset", ""))
        if name and name not in PRESETS:
            raise RatherError(unknown("preset", name, PRESETS))
        env = str(values["env"])
        game = "" if as_it_is else family(env, values.get("env_kwargs"))
        preset = read_toml(PRESETS.get(f"{name}-{game.lower()}", PRESETS[name])) if name else {}
        particular = preset.pop("for", {}).get(env, {})
        return cls.parse(reduce(merged, [game_defaults(env, game), preset, particular, values]))

    @field_validator("answer", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [kind.strip() for kind in value.split(",")] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if ":" not in self.teacher and self.teacher not in (HUMAN, *TEACHERS):
            raise ValueError(unknown("teacher", self.teacher, (HUMAN, *TEACHERS)))
        if self.learner not in LEARNERS:
            raise ValueError(unknown("learner", self.learner, LEARNERS))
        for kind in self.answer:
            if kind not in KINDS:
                raise ValueError(unknown("kind of answer", kind, KINDS))
            if self.asks_people and not KINDS[kind].by_people:
                raise ValueError(f"No person can give --answer {kind}. Add --teacher oracle, or a judge.")
        if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", self.device):
            raise ValueError(unknown("device", self.device, ("cpu", "cuda", "mps")))
        if self.true_reward and self.env_weight:
            raise ValueError("--env-weight mixes in the reward that --true-reward uses alone. Choose one.")
        if self.screen.shaped and self.game != RACING:
            raise ValueError("screen.shaped, which the chinafoeng preset sets, is for CarRacing-v3 alone.")
        if self.game == ATARI and "frameskip" in self.env_kwargs:
            raise ValueError("For Atari, set screen.repeat in place of frameskip.")
        if self.k != 2 and all(KINDS[kind].fixed_k for kind in self.answer):
            raise ValueError(f"--k {self.k} needs --answer choice or ranking. The others fix their own k.")
        if self.raters and self.teacher == HUMAN:
            raise ValueError("Simulated `raters` need scores to go by. Add --teacher oracle, or a judge.")
        if self.learns_reward and not self.labels:
            raise ValueError("--labels must be at least 1. To train with none, use --true-reward.")
        if self.true_reward + bool(self.reward_from) + bool(self.labels_from) > 1:
            raise ValueError("Choose one of --true-reward, --reward-from and --labels-from.")
        return self

    @property
    def game(self) -> str:
        return family(self.env, self.env_kwargs)

    @property
    def learns_reward(self) -> bool:
        return not (self.true_reward or self.reward_from)

    @property
    def asks_people(self) -> bool:
        return self.learns_reward and self.teacher == HUMAN

    def rules(self) -> Rules:
        """For a new training episode."""
        return training_rules(self.game, self.screen)(self.screen, self.fall_penalty)

    def training_environment(self, env: EnvLike) -> Environment:
        found = self._environment(env, self.env_kwargs | self.train_kwargs, self.rules)
        return replace(found, fall_penalty=self.fall_penalty)

    def stock_environment(self, env: EnvLike) -> Environment:
        """Seen through the same screen, but with its own rewards and endings."""
        return self._environment(env, self.env_kwargs, partial(Rules, self.screen, 0))

    def _environment(self, env: EnvLike, kwargs: dict[str, Any], rules: Callable[[], Rules]) -> Environment:
        game = family(name_of(env), kwargs)
        raw = Environment.find(env, kwargs | {"frameskip": 1} if game == ATARI else kwargs)
        return behind_screen(raw, self.screen, game, rules) if game or self.screen != ScreenSettings() else raw

    def adapted_to(self, environment: Environment) -> Self:
        """With a value that suits the environment for each setting that was left unset."""
        given = self.model_dump(exclude_unset=True)
        limit = given.get("max_episode_steps") or environment.time_limit or self.max_episode_steps
        rate = given.get("steps_per_second") or environment.steps_per_second
        continuous = environment.spaces.action.bounded_and_continuous
        derived: dict[str, Any] = {
            "learner": "sac" if continuous else "ppo",
            "steps": steps_for(max(self.labels, 30)),
            "gamma": float(np.clip(1 - 5 / limit, 0.9, 0.99)),
            "max_episode_steps": limit,
            "steps_per_second": rate,
            "clip_steps": min(int(np.clip(round(CLIP_SECONDS * rate), 20, 200)), limit),
            "sac": {"lookahead": int(np.clip(rate * LOOKAHEAD_SECONDS, 1, 5))},
        }
        if environment.spaces.observation.images:
            derived = merged(derived | SEEING, self._for_images(environment, merged(derived, given)["clip_steps"]))
        elif self.labels > FEW_LABELS:
            derived |= FINE_GRAINED
        config = self.parse(merged(derived, given) | ({} if self.learns_reward else {"labels": 0}))
        if config.learner == "sac" and not continuous:
            raise RatherError(f"SAC needs bounded continuous actions, which {self.env} lacks. Use --learner ppo.")
        if environment.spaces.observation.images and config.learner not in ("ppo", "a2c"):
            raise RatherError(f"{self.env} gives images, which only ppo and a2c take. Use --learner ppo.")
        if config.reward.joint and not (environment.spaces.observation.images and config.learns_reward):
            raise RatherError("reward.joint needs images to share eyes on, and a reward to learn. Leave it unset.")
        if config.reward.joint and config.reward_eyes.before:
            raise RatherError(
                "reward.joint sees only the image after a step. Set screen.stack, or reward_eyes.before = false."
            )
        return config

    def _for_images(self, environment: Environment, clip_steps: int) -> dict[str, Any]:
        layout = environment.spaces.observation
        step_bytes = sum(image.frames * math.prod(image.kept) for image in layout.images) / self.screen.stack
        # Layers after the eyes are needed only to join images with numbers.
        heads: dict[str, Any] = {} if layout.width else {"hidden": [], "critic_hidden": []}
        return {
            "reward": {"recent_clips": int(np.clip(RECENT_BYTES / step_bytes / clip_steps, 1, 1000))},
            "schedule": {"warm_up": int(min(20_000, RECENT_BYTES / step_bytes))},
            "reward_eyes": {"before": self.screen.stack == 1},
            "ppo": heads,
            "a2c": heads,
        }


def steps_for(labels: int) -> int:
    return 2000 * labels
