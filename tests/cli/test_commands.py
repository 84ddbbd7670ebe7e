import json
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import RATHER, Served

from rather.cli.main import main

TESTS = Path(__file__).parents[1]


@pytest.fixture
def rather(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, and gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["rather", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.mark.parametrize("words", [["--help"], ["teach", "--help"]])
def test_help_imports_nothing_heavy(words):
    done = subprocess.run([sys.executable, "-X", "importtime", *RATHER[1:], *words], capture_output=True, text=True)
    assert done.returncode == 0 and "Usage" in done.stdout
    assert not {"torch", "numpy", "gymnasium", "fastapi"} & set(done.stderr.split())


def test_from_teach_to_export(rather, tmp_path):
    (tmp_path / "c.toml").write_text('\ufeffteacher = "oracle"\nlabels = 99\nsteps = 1000\n[sac]\nbatch = 32\n')
    code, _, errors = rather("teach", "Pendulum-v1", "--config", "c.toml", "--labels", 4, "--env-kwargs", '{"g": 5}')
    assert code == 0 and "answers 4/4, steps 1008/1000" in errors and "\x1b" not in errors
    run = Path("runs/Pendulum-v1-1")
    config = json.loads((run / "config.json").read_text())["config"]
    assert (config["sac"]["batch"], config["clip_steps"], config["env_kwargs"]) == (32, 30, {"g": 5})

    status = json.loads(rather("status", run, "--json")[1])
    assert (status["labels"], status["steps"], status["finished"]) == (4, 1008, True)
    assert "4 of 4" in rather("status", run)[1]
    assert json.loads(rather("eval", run, "--episodes", 2, "--json")[1])["lengths"] == [200, 200]
    assert Path(rather("watch", run, "--seconds", 1, "--no-browser")[1].strip()).stat().st_size > 1000
    exported = {Path(line).name for line in rather("export", run)[1].splitlines()}
    assert exported == {
        "labels.jsonl",
        "labels.csv",
        "policy.safetensors",
        "policy.onnx",
        "reward.safetensors",
        "agent.mp4",
    }
    assert rather("import", run, run / "export/labels.csv")[1].startswith("0 labels")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("teach", "Name an environment"),
        ("teach Pendulm-v1", "Did you mean: `Pendulum`"),
        ("teach nowhere:Thing-v0", "No module named 'nowhere'"),
        ("teach Pendulum-v1 --lables 3", "--labels"),
        ("teach Pendulum-v1 --teacher orcale", "Did you mean 'oracle'"),
        ("teach Pendulum-v1 --teacher toys:absent", "Cannot find toys:absent"),
        ("teach Pendulum-v1 --labels 0", "at least 1"),
        ("teach Pendulum-v1 --steps -1", "'steps' cannot be -1"),
        ("teach Pendulum-v1 --k 7", "less than or equal to 6"),
        ("teach Pendulum-v1 --k 3 --answer graded", "needs --answer choice or ranking"),
        ("teach Pendulum-v1 --env-kwargs {g:1}", "not JSON"),
        ('teach Pendulum-v1 --env-kwargs {"h":1}', "unexpected keyword argument 'h'"),
        ("teach Pendulum-v1 --config typo.toml", "Did you mean 'sac.batch'"),
        ("teach Pendulum-v1 --config absent.toml", "Cannot read absent.toml"),
        ("teach Pendulum-v1 --host 0.0.0.0", "Add --public-url"),
        ("teach CartPole-v1 --learner sac", "Use --learner ppo"),
        ("teach Pendulum-v1 --preset xi", "Did you mean 'xie'"),
        ("teach Pendulum-v1 --teacher oracle --ray 127.0.0.1:0", "No Ray cluster answers"),
        ("tune Pendulum-v1", "cannot wait for a person"),
        ("study typo.toml", "Unknown setting 'sac'"),
        ("report .", "not a run folder"),
        ("status .", "not a run folder"),
        ("resume absent", "not a run folder"),
    ],
)
def test_bad_input_exits_with_2_and_makes_no_run(rather, tmp_path, words, message):
    (tmp_path / "typo.toml").write_text("[sac]\nbacth = 1")
    code, _, errors = rather(*words.split())
    assert code == 2 and message in errors and "Traceback" not in errors
    assert [path.name for path in tmp_path.iterdir()] == ["typo.toml"]


def test_a_busy_port_is_named(rather, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        code, _, errors = rather("teach", "Pendulum-v1", "--port", busy.getsockname()[1])
    assert code == 2 and "already in use" in errors and not list(tmp_path.iterdir())


def test_a_second_trainer_is_refused_and_ctrl_c_says_how_to_go_on(rather, tmp_path):
    with Served("teach", "toys:Slider-v0", "--out", tmp_path / "run", "--port", 0, cwd=TESTS) as served:
        code, _, errors = rather("resume", "run", "--env", "toys:Slider-v0")
        assert code == 2 and "Another process is training" in errors
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(60) == 130
        assert f"rather resume {tmp_path}/run --env toys:Slider-v0" in served.errors
        assert "Traceback" not in served.errors


def test_a_terminal_gets_live_bars(tmp_path):
    screen, terminal = pty.openpty()
    words = ["teach", "Pendulum-v1", "--teacher", "oracle", "--labels", "2", "--steps", "600", "--out", tmp_path]
    subprocess.run([*RATHER, *words], stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    assert "━" in os.read(screen, 10**6).decode(errors="replace")
