"""The manual says what the code does."""

import inspect
import json
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from markdown_it import MarkdownIt
from test_examples import heights

import rather
from rather.control.config.config import Config
from rather.control.config.defaults import OFTEN
from rather.control.diagnostics.evaluation import Evaluation
from rather.feedback.simulated import SimulatedRater
from rather.runs.folder import Progress
from rather.runs.metrics import read_metrics
from rather.settings import Settings
from rather.text.settings import PolicySettings, RewardSettings, TeachingSettings

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NOT_PYTHON = {"json", "nginx", "powershell", "sh", "text", "toml"}
LONG = 16_000  # steps
CHECKS = {name: [] for name in PAGES}


def read(name):
    return PAGES[name].read_text(encoding="utf-8")


def python_blocks(name):
    """Any fence counts as Python unless it says that it is something else, and so does an indented block."""
    blocks = (token for token in MarkdownIt().parse(read(name)) if token.type in ("fence", "code_block"))
    return [block.content for block in blocks if block.info not in NOT_PYTHON]


def checks(name):
    """The function checks the page's next Python block, given the names that the page has defined so far."""
    return CHECKS[name].append


def prefers_upright(reward):
    upright, hanging = ([1, 0, 0], [0], [1, 0, 0]), ([-1, 0, 0], [0], [-1, 0, 0])
    return reward(*upright) > reward(*hanging) + 1  # in standard deviations


def logged(run, metric):
    return [row[metric] for row in read_metrics(run.path) if metric in row]


def check_documented(run):
    names = {name for row in read_metrics(run.path) for name in row} - {"step"}
    assert [name for name in names if f"`{name}`" not in read("extending.md")] == []


@checks("README.md")
def _(page):
    assert prefers_upright(page.reward)
    assert page.run.evaluate(5).mean_return > -800  # random actions get -1,200


@checks("comparing.md")
def _(page):
    assert page.result.winner == "push" and page.result.labels < 40 and "<video" in page.result.report.read_text()


@checks("recordings.md")
def _(page):
    assert int(page.best.episode) in np.argsort(page.walks[..., 0].mean(1))[-2:]


@checks("starting.md")
def _(page):
    first = rather.load_policy(f"{page.run.path}@{page.run.status()['snapshots'][0]}")
    assert first([-1, 0, 3]) > 0.5 and first([-1, 0, -3]) < -0.5


@checks("remote.md")
def _(page):
    assert page.run.status()["finished"] and prefers_upright(rather.load_reward(page.run))


@checks("remote.md")
def _(page):
    import av

    with av.open(page.film) as film:
        frames = [frame.to_ndarray() for frame in film.decode(video=0)]
    assert len(frames) > 50 and not np.array_equal(frames[0], frames[-1])


@checks("your-environment.md")
def _(page):
    backwards, forwards = json.loads(page.printed)
    assert forwards > backwards + 1 and page.run.status()["labels"] == 20 and Path("spin.mp4").exists()
    assert page.score > 0


@checks("wrappers.md")
def _(page):
    assert page.env.labels == 100 and prefers_upright(page.env.reward_model)
    assert page.model.rollout_buffer.rewards.max() > 0  # Pendulum's own reward never is


@checks("wrappers.md")
def _(page):
    with page.envs as envs:
        for step in range(200):
            rewards = envs.step(np.random.default_rng(step).uniform(-2, 2, (8, 1)))[1]
        assert envs.labels >= 10 and prefers_upright(envs.reward_model) and len(set(rewards)) == 8


@checks("wrappers.md")
def _(page):
    buffer = page.model.replay_buffer
    first = buffer.observations[:100], 2 * buffer.actions[:100], buffer.next_observations[:100]  # paid 0 at the time
    assert prefers_upright(page.env.reward_model)
    assert buffer.rewards[:100] == pytest.approx(page.env.reward_model(*first), abs=1e-4)


@checks("wrappers.md")
def _(page):
    stock, action = gym.make("Pendulum-v1"), np.ones(1, np.float32)
    before, _ = stock.reset(seed=0)
    after, own, *_ = stock.step(action)
    learned = rather.load_reward(page.run)(before, action, after)
    page.env.reset(seed=0)
    assert learned != 0 and page.env.step(action)[1] == pytest.approx(0.5 * learned + own)


@checks("wrappers.md")
def _(page):
    assert page.actions.any() and page.actions[0] == pytest.approx(rather.load_policy(page.run)(page.observation), 1e-3)


@checks("extending.md")
def _(page):
    assert prefers_upright(page.reward)
    with pytest.raises(rather.RatherError, match="another shape"):
        rather.load_reward(page.run, reward_net=lambda width: page.make_net(width)[::3])  # without its LayerNorm


@checks("extending.md")
def _(page):
    def near_the_bottom(scores, k, rng):
        return page.near_the_top(-scores, k, rng)

    control = rather.teach("Pendulum-v1", selector=near_the_bottom, labels=20, steps=page.run.config.steps)
    assert heights(page.run)[6:16].mean() > heights(control)[6:16].mean() + 0.3  # between the first fit and the checks


@checks("extending.md")
def _(page):
    plain = rather.teach("CartPole-v1", learner="ppo", teacher="oracle", labels=20, steps=page.run.config.steps)
    own, usual = (logged(run, "train/value_loss") for run in (page.run, plain))
    assert own[0] < usual[0] and logged(page.run, "train/approx_kl") != logged(plain, "train/approx_kl")
    check_documented(plain)


@checks("extending.md")
def _(page):
    tracked = page.mlflow.last_active_run()
    history = page.mlflow.MlflowClient().get_metric_history(tracked.info.run_id, "reward/loss")
    assert [each.value for each in sorted(history, key=lambda each: each.step)] == logged(page.run, "reward/loss") != []
    assert {"train/entropy", "reward/predicted"} <= set(tracked.data.metrics)
    check_documented(page.run)


@pytest.fixture
def unattended(tmp_path, monkeypatch):
    """An empty folder and no network. The oracle stands in for a person, and a run with no `steps` is a short one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    monkeypatch.setitem(OFTEN["schedule"], "rounds", 6)  # or fits would take most of the time
    teach = partial(rather.teach, teacher="oracle")

    def briefly(*env, **settings):
        return teach(*env, **{} if "recordings" in settings or "steps" in settings else {"steps": 24_000}, **settings)

    monkeypatch.setattr(rather, "teach", briefly)
    monkeypatch.setattr(rather, "PreferenceWrapper", partial(rather.PreferenceWrapper, teacher="oracle"))


def shortened(code):
    """With a tenth of each long count, such as 80_000."""
    return re.sub(r"\b\d+_000\b", lambda count: str(n // 10 if (n := int(count[0])) >= LONG else n), code)


@pytest.mark.parametrize("name", [name for name in PAGES if python_blocks(name) or CHECKS[name]])
def test_every_python_block_runs_and_does_what_it_says(name, unattended, capsys):
    """A page's blocks run in order, as one program."""
    blocks, names = python_blocks(name), {"__name__": "page"}
    assert len(blocks) == len(CHECKS[name]), "Each Python block needs a function here, under @checks."
    for code, check in zip(blocks, CHECKS[name], strict=True):
        exec(shortened(code), names)
        check(SimpleNamespace(**names, printed=capsys.readouterr().out))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    def exists(file, anchor):
        target = PAGES[name].parent / file if file else PAGES[name]
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

    links = re.findall(r'(?:\]\(|src=")([^)"#:]*)#?([^)":]*)[)"]', read(name))
    assert [link for link in links if not exists(*link)] == []


def signatures(name, thing):
    """Of a function, or of a class and its public members, as docs/api.md writes them: with no types."""
    if inspect.ismodule(thing):
        for each in thing.__all__:
            yield from signatures(f"{name}.{each}", getattr(thing, each))
        return
    if not inspect.isclass(thing):
        yield name + parameters(thing) if callable(thing) else name
        return
    yield name if thing in (rather.Learner, rather.Policy, rather.RatherError) else name + parameters(thing)
    for base in (each for each in thing.__mro__ if each.__module__.startswith("rather.")):
        for key, member in vars(base).items():
            if not key.startswith("_") and isinstance(member, property):
                yield f".{key}"
            elif not key.startswith("_") and callable(member := getattr(thing, key)):
                yield f".{key}{parameters(member)}"


def parameters(function):
    found = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in found if each.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"').replace("=<factory>", "=…")


def test_the_reference_has_every_public_name_and_parameter():
    page = " ".join(read("api.md").split())
    wanted = [*signatures("rather", rather), *list(signatures("", Evaluation))[1:]]
    wanted += [f".{name}" for name in (*Progress.model_fields, *Evaluation.__annotations__)]
    assert [each for each in wanted if not re.search(rf"{re.escape(each)}(?!\w)", page)] == []


@pytest.mark.parametrize(
    ("name", "roots"),
    [("settings", [Config, SimulatedRater]), ("text-settings", [PolicySettings, RewardSettings, TeachingSettings])],
)
def test_every_setting_is_documented(name, roots):
    tables = [type(field.default) for field in roots[0].model_fields.values() if isinstance(field.default, Settings)]
    fields = [each for table in (*roots, *tables) for each in table.model_fields.items()]
    expected = {name for name, field in fields if not isinstance(field.default, Settings)}
    assert set(re.findall(r"^\| `(\w+)` \|", read(f"{name}.md"), re.MULTILINE)) == expected
