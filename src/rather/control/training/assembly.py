"""Builds the loop for a control run. It alone takes the whole plan, and hands each part its own few settings."""

from copy import deepcopy
from pathlib import Path

from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.demonstrations import from_bytes
from rather.control.data.episodes import sample_windows
from rather.control.data.rollout import Rollout
from rather.control.data.segments import Segment, SegmentCache
from rather.control.diagnostics.history import PlayHistory
from rather.control.diagnostics.judging import EpisodeJudge
from rather.control.envs.spaces import Spaces
from rather.control.envs.vector.base import VectorEnv
from rather.control.learners.on_policy import OnPolicy
from rather.control.learners.sac import Sac
from rather.control.nets.tensors import computing
from rather.control.policies.foreign import ForeignPolicy
from rather.control.policies.policy import Policy
from rather.control.rewards.base import FixedReward, StepReward
from rather.control.rewards.trainer import RewardTrainer
from rather.control.training.agent import Agent, OutsideAgent, RewardMix
from rather.control.training.anchor import Anchor
from rather.control.training.assumed import AssumedLabels, as_episode
from rather.control.training.checks import CLIPS, Checks
from rather.control.training.filmer import Filmer
from rather.control.training.imitation import from_demonstrations, from_foreign, transitions_of
from rather.control.training.judges import make_teacher
from rather.control.training.keeper import TRIAL_EPISODES, WHOLE_EPISODE, Keeper
from rather.control.training.monitor import ControlMonitor
from rather.control.training.parts import OwnParts
from rather.control.training.randomness import Randomness
from rather.control.training.rewarding import make_trainer
from rather.control.training.source import EpisodeSource
from rather.control.video.camera import Camera
from rather.feedback.store import Store
from rather.loop.fitting import PreferenceTrainer
from rather.loop.loop import FeedbackLoop
from rather.loop.queries import QueryComposer
from rather.loop.recorder import Recorder
from rather.loop.selectors import make_selector
from rather.runs.checkpoints import Composite, Stateful
from rather.runs.folder import Progress, RunFolder
from rather.runs.keeping import restore_kept

NO_VARIETY = (
    "The teacher's score has been the same for every clip. A judge function can give one that varies: "
    "--teacher module:function, with --raters fallible if it should err as people do."
)


class Training:
    """A control run, ready for its next turn. With no `envs` the learner is an outside one, and nothing resumes.

    `reward` is one that is given, and `policy` one to start from.
    """

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        store: Store,
        own: OwnParts,
        envs: VectorEnv | None = None,
        camera: Camera | None = None,
        reward: StepReward | None = None,
        policy: Policy | None = None,
    ) -> None:
        self._plan, self._own, self._spaces = plan, own, Spaces.from_description(plan.spaces)
        self._threads, self._randomness = plan.threads, Randomness(plan.config.seed)
        with self._randomness.in_use():
            self._build(plan.config, folder, store, envs, camera, reward)
        models: dict[Path, Stateful] = {} if plan.config.true_reward else {folder.reward: self.reward.model}
        if not isinstance(agent := self.loop.learner, Agent):
            self._recorder = Recorder(folder, self.loop, self.monitor, models)
            return
        restore_kept(folder)
        untrained = deepcopy(agent.policy) if policy else agent.policy
        if policy:
            agent.adopt(policy)
        assumed = AssumedLabels(store, self._filmer.item, fade=not plan.config.policy_from)
        self.loop.trainer.assumed = assumed.beside
        self.buffer.steps, models = plan.start.steps, {folder.policy: agent.policy, **models}
        state = Composite(
            rng=self._randomness, loop=self.loop, monitor=self.monitor, keeper=self.keeper, assumed=assumed
        )
        self._recorder = Recorder(folder, self.loop, self.monitor, models, state)
        with computing(self._threads), self._randomness.in_use():
            if not self._recorder.resumed:
                agent.play(plan.warm_up_ticks, 1 if policy else plan.config.gentlest)
                self._use_skill(agent, untrained, store, assumed)
            elif self.reward.informed and plan.config.reward.joint and isinstance(self.reward, RewardTrainer):
                self.reward.load_joint(self.loop.teacher.labels())
            self._tend()
        if policy and not self._recorder.resumed:  # or a crash now would look like the loss of a checkpoint
            self._recorder.save()

    def turn(self) -> Progress:
        with computing(self._threads):
            with self._randomness.in_use():
                fit = self.loop.turn()
                self._tend()
            self._filmer.check()
            if self.policy and self._plan.config.asks_people:
                self._filmer.catch_up(self.keeper.snapshots.steps(), self.keeper.readable)
            return self._recorder.note(fit)

    def conclude(self) -> None:
        """Ends on the snapshot that the answers favour, unless the owner has chosen one, and films it."""
        finalists, keeper = self.keeper.checks.finalists, self.keeper
        if finalists and keeper.current is None and keeper.readable(finalists[0].step):
            keeper.keep(finalists[0].step)
        if self._plan.config.true_reward and self._plan.config.schedule.checks:
            with self._randomness.in_use():
                keeper.keep_truly_best()
        step = keeper.current or self.buffer.steps
        self._filmer.film_agent(step, self.policy, self.buffer.recent_episodes(), now=True)

    def _use_skill(self, agent: Agent, untrained: Policy, store: Store, assumed: AssumedLabels) -> None:
        """That of any demonstrations, or else of the starting policy."""
        config, rng, rollout = self._plan.config, self._randomness.rng, agent.rollout
        demos = [from_bytes(store.demonstrations.data(id), self._spaces)[0] for id in store.demonstrations.ids()]
        count = config.assumed_labels * config.learns_reward
        if config.starts_skilled and (config.closeness or count):
            clips = [each.segment for each in self.buffer.recent_windows(CLIPS, rng)]
            most, seed = min(config.least_steps // 3, WHOLE_EPISODE * config.envs), int(rng.integers(2**63))
            skilled = list(map(as_episode, demos)) or rollout.trial(agent.policy, TRIAL_EPISODES, most, seed)
            (aside := rollout.aside(seed)).collect(untrained, self._plan.warm_up_ticks)
            rollout.restart()
            sides = skilled, aside.buffer.episodes
            assumed.draw(*(sample_windows(each, count, config.clip_steps, 0, rng) for each in sides))
            if config.closeness:
                agent.anchor.drop_at(agent.policy, skilled, clips, config.gamma)
        if demos and isinstance(agent.learner, Sac) and not (config.true_reward or config.env_weight):
            agent.learner.demonstrate(steps := transitions_of(demos), agent.rewards_of(steps))

    def _tend(self) -> None:
        """Between turns: snapshots, the owner's choice of one, and the trial of the best once training has ended."""
        keeper, pacer = self.keeper, self.loop.pacer
        keeper.record(pacer.end)
        if keeper.agent and (step := keeper.snapshots.requested) is not None:
            if keeper.readable(step):
                keeper.keep(step)
                self._recorder.save()
            keeper.snapshots.grant(step)
        if not pacer.trained:
            keeper.checks.finalists = []
        elif self._plan.config.answers_decide and self.reward.informed and keeper.try_finalists():
            keeper.checks.review(self.loop.teacher.labels())

    def close(self, finished: bool) -> Progress:
        return self._recorder.close(finished)

    def _build(
        self,
        config: Config,
        folder: RunFolder,
        store: Store,
        envs: VectorEnv | None,
        camera: Camera | None,
        given: StepReward | None,
    ) -> None:
        plan, spaces, rng, settings = self._plan, self._spaces, self._randomness.rng, config.reward
        learner = config.make_learner(config.task(spaces, rng), self._own.learner) if envs else None
        self.policy = learner.policy if learner else None
        self.buffer = EpisodeBuffer(spaces, config.buffer_settings)
        timing = config.steps_per_second, config.clip_steps
        self._filmer = Filmer(camera, folder, spaces, self.policy, *timing)

        shared = self.policy.encoder if self.policy and settings.joint else None
        self.reward = (
            FixedReward(given)
            if given
            else make_trainer(config, spaces, self._own.reward_net, SegmentCache(store, spaces), rng, shared)
        )
        if settings.joint and isinstance(learner, OnPolicy) and isinstance(self.reward, RewardTrainer):
            learner.joint_gradients = self.reward.joint_gradients
        agent = None
        if learner and envs:
            rollout = Rollout(envs, self.buffer, rng, config.env_weight)
            mix = RewardMix(config.learned_weight, config.env_weight, config.true_reward, config.explores)
            anchor = Anchor(config.closeness, fades=not config.policy_from)
            agent = Agent(learner, rollout, self.reward.model, mix, plan.schedule.start_steps, plan.held_steps, anchor)
            agent.before_replay, agent.has_skill = self._filmer.rehearse, config.starts_skilled
            agent.persistence = config.persistence

        records = PlayHistory(self.reward.model), Checks(self.reward, rng), self._filmer
        checking = config.learns_reward and config.schedule.checks > 0
        self.keeper = Keeper(folder.snapshots, self.buffer, agent, *records, rng, config.max_episode_steps, checking)
        metrics = learner.metrics if learner else dict
        self.monitor = ControlMonitor(self.keeper, self.reward, plan.start.labels, metrics, rng)
        self.monitor.awaits_pay = config.true_reward
        if not config.asks_people:
            self.monitor.advice = NO_VARIETY
        if self._own.teacher is not None:
            self.monitor.judge = EpisodeJudge(self._own.teacher, spaces, config.clip_steps, config.max_episode_steps)

        asking = config.k, len(config.answer)
        source = EpisodeSource(self.buffer, self.reward, self.monitor.detector, self._filmer, self.keeper, rng, *asking)
        selector = make_selector(config.selector, settings.candidates, self._own.selector)
        queries = QueryComposer(source, selector, self.reward, config.answer, config.k, rng)
        teacher = make_teacher(config, store, self._own.teacher, spaces, plan.start.queries)
        trainer = PreferenceTrainer(self.reward, teacher, settings.weigh_raters)
        self.loop = FeedbackLoop(queries, teacher, trainer, agent or OutsideAgent(self.buffer), plan.schedule)


def imitate(plan: Plan, own: OwnParts, envs: VectorEnv, model: ForeignPolicy | list[Segment]) -> Policy:
    config, spaces, randomness = plan.config, Spaces.from_description(plan.spaces), Randomness(plan.config.seed)
    with computing(plan.threads), randomness.in_use():
        learner = config.make_learner(config.task(spaces, rng := randomness.rng.spawn(1)[0]), own.learner)
        rollout = Rollout(envs, EpisodeBuffer(spaces, config.buffer_settings), rng)
        if isinstance(model, ForeignPolicy):
            return from_foreign(model, learner, rollout, rng)
        return from_demonstrations(model, learner, rollout, rng)


def try_parts(plan: Plan, own: OwnParts, policy: Policy | None) -> None:
    config, spaces, randomness = plan.config, Spaces.from_description(plan.spaces), Randomness(0)
    with randomness.in_use():
        learner = config.make_learner(config.task(spaces, randomness.rng), own.learner)
        make_selector(config.selector, 1, own.selector)
        if policy:
            learner.adopt(policy)
        if config.learns_reward:
            make_trainer(config, spaces, own.reward_net, {}, randomness.rng)
