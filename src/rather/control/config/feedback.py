"""Who answers, what they are asked, and what learns from it, in any run on clips."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from rather.control.nets.settings import RewardCnnSettings
from rather.control.rewards.settings import RewardSettings
from rather.errors import unknown
from rather.feedback.answers import KINDS
from rather.feedback.simulated import HUMAN, TEACHERS, SimulatedRater, simulated_raters
from rather.loop.selectors import SELECTORS
from rather.loop.settings import QuerySettings

BY_COMMITTEE = "disagreement", "information"  # the selectors that are a default, and weigh up groups


class FeedbackSettings(QuerySettings):
    """What runs in an environment and on recordings share."""

    seed: int = Field(0, ge=0, description="with a simulated teacher, one seed gives one result")

    teacher: str = Field(HUMAN, description="human, a simulated teacher, or module:function")
    raters: tuple[SimulatedRater, ...] = Field(
        (), max_length=1000, description="simulated raters, or a teacher's name, to go by the teacher's scores"
    )
    answer: tuple[str, ...] = Field(
        ("choice",), min_length=1, max_length=1000, description="kinds of answer, asked in turn"
    )
    selector: str = Field("disagreement", description="the query strategy: information, disagreement, random or own")
    reward_net: str = Field("", description="module:function that makes each member of the reward ensemble")
    labels_from: str = Field("", description="a run or an export whose labels this run starts with")
    labels: int | None = Field(None, ge=0, le=1_000_000, description="answers in all; if unset, there is no budget")
    device: str = Field("cpu", description="where the nets train: cpu, cuda, cuda:N or mps")
    clip_steps: int = Field(45, ge=1, le=2000, description="1.5 s at real speed, within 20 to 200 steps and 8 s")
    reward_eyes: RewardCnnSettings = Field(RewardCnnSettings(), description="the reward model's CNN")
    reward: RewardSettings = RewardSettings()

    @field_validator("answer", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [kind.strip() for kind in value.split(",")] if isinstance(value, str) else value

    @field_validator("raters", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        if isinstance(value, str) and value not in TEACHERS:
            raise ValueError(unknown("simulated teacher", value, TEACHERS))
        return simulated_raters(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_feedback(self) -> Self:
        if ":" not in self.teacher and self.teacher not in (HUMAN, *TEACHERS):
            raise ValueError(unknown("teacher", self.teacher, (HUMAN, *TEACHERS)))
        if ":" not in self.selector and self.selector not in SELECTORS:
            raise ValueError(unknown("selector", self.selector, SELECTORS))
        if self.reward_net and ":" not in self.reward_net:
            raise ValueError("Name reward_net as module:function, or in Python pass the function itself.")
        for kind in self.answer:
            if kind not in KINDS:
                raise ValueError(unknown("kind of answer", kind, KINDS))
            if self.asks_people and not KINDS[kind].by_people:
                raise ValueError(f"No person can give --answer {kind}. Add --teacher oracle, or a judge.")
        if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", self.device):
            raise ValueError(f"Unknown device {self.device!r}. Choose from: cpu, cuda, cuda:N, mps.")
        if self.reward.model == "sparse" and (
            self.reward_net or not all(KINDS[each].by_people for each in self.answer)
        ):
            raise ValueError("reward_net and --answer returns need a reward model of nets. Unset reward.model.")
        if self.k != 2 and all(KINDS[kind].fixed_k for kind in self.answer):
            raise ValueError(f"--k {self.k} needs --answer choice or ranking. The others fix their own k.")
        if self.raters and self.teacher == HUMAN:
            raise ValueError("Simulated `raters` need scores to go by. Add --teacher oracle, or a judge.")
        if self.learns_reward and self.labels == 0:
            raise ValueError("--labels must be at least 1. To train with none, use --true-reward.")
        return self

    @property
    def learns_reward(self) -> bool:
        return True

    @property
    def asks_people(self) -> bool:
        return self.learns_reward and self.teacher == HUMAN

    @property
    def has_judge(self) -> bool:
        return self.learns_reward and ":" in self.teacher
