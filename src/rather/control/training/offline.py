"""Builds the loop for recordings, which learns a reward and trains no agent."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

from rather.control.config.recordings import RecordingsPlan
from rather.control.data.episodes import Window
from rather.control.data.segments import SegmentCache
from rather.control.diagnostics.attribution import attribution
from rather.control.diagnostics.insights import notable_clips
from rather.control.envs.spaces import Spaces
from rather.control.recordings.features import FeatureCache
from rather.control.recordings.library import Library
from rather.control.recordings.playback import Playback
from rather.control.rewards.base import SegmentTrainer
from rather.control.rewards.sight import Sight
from rather.control.training.judges import make_teacher
from rather.control.training.parts import OwnParts
from rather.control.training.randomness import Randomness
from rather.control.training.recorded_source import RecordedSource
from rather.control.training.rewarding import make_trainer
from rather.feedback.schedule import Unpaced
from rather.feedback.store import Store
from rather.loop.fitting import Fit, PreferenceTrainer
from rather.loop.loop import FeedbackLoop, NoLearner
from rather.loop.queries import QueryComposer
from rather.loop.recorder import Monitor, Recorder
from rather.loop.selectors import make_selector
from rather.runs.checkpoints import Composite
from rather.runs.folder import Progress, RunFolder


class RewardMonitor(Monitor):
    """Shows the dashboard what the reward has learned."""

    def __init__(self, reward: SegmentTrainer) -> None:
        super().__init__()
        self._reward, self._shown = reward, dict[str, Any]()

    def review(self, fit: Fit) -> dict[str, float]:
        clips = notable_clips(self._reward.outputs, self._reward.model)
        self._shown = {"clips": clips, "attribution": attribution(self._reward, fit.predictions)}
        return {}

    def insights(self) -> dict[str, Any]:
        return self._shown


class OfflineTraining(ExitStack):
    """A run on recordings, ready for its next turn."""

    def __init__(
        self,
        plan: RecordingsPlan,
        folder: RunFolder,
        store: Store,
        own: OwnParts,
        library: Library,
        playback: Playback,
        sight: Sight | None,
    ) -> None:
        super().__init__()
        config, spaces = plan.config, Spaces.from_description(plan.spaces)
        self._randomness = Randomness(config.seed)
        rate = config.steps_per_second
        rng, filming = self._randomness.rng, ThreadPoolExecutor(1, "rather-filming")
        cache = self.enter_context(closing(FeatureCache(sight, rate, folder.features))) if sight else None
        self.callback(filming.shutdown, cancel_futures=True)
        with self._randomness.in_use():
            reward = make_trainer(config, spaces, own.reward_net, SegmentCache(store, spaces), rng)
            selector = make_selector(config.selector, config.reward.candidates, own.selector)
        reward.model.sight = sight
        source: Any = RecordedSource(library, spaces, config.clip_steps, cache, playback, folder, rng, filming)
        queries = QueryComposer[Window](source, selector, reward, config.answer, config.k, rng)
        teacher = make_teacher(config, store, own.teacher, spaces, plan.start.queries)
        trainer = PreferenceTrainer(reward, teacher, config.reward.weigh_raters)
        self.loop = FeedbackLoop(queries, teacher, trainer, NoLearner(), Unpaced(config.labels))
        state = Composite(rng=self._randomness, loop=self.loop)
        self._recorder = Recorder(folder, self.loop, RewardMonitor(reward), {folder.reward: reward.model}, state)

    def turn(self) -> Progress:
        with self._randomness.in_use():
            return self._recorder.note(self.loop.turn())

    def finish(self, finished: bool) -> Progress:
        return self._recorder.close(finished)
