"""The rating page with replies on it, and the way from there round the whole loop."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import Served, until
from playwright.sync_api import expect
from staging import MARKUP, press

import rather
from rather.feedback.answers import Choice
from rather.feedback.store import Store


def test_replies_are_shown_as_text_and_ranked(visit, tmp_path):
    rows = [{"prompt": f"{MARKUP} {n}", "replies": [f"{MARKUP}\n{word}" for word in "abc"]} for n in range(3)]
    (tmp_path / "data.json").write_text(json.dumps(rows))
    options = "--k", 3, "--answer", "ranking", "--labels", 2, "--out", tmp_path / "run", "--port", 0
    with Served("text", "label", tmp_path / "data.json", *options) as served:
        page = visit(served.url)
        expect(page.locator("#conversation")).to_contain_text(f"{MARKUP} 0")
        shown = page.locator(".reply").all_inner_texts()
        assert sorted(shown) == rows[0]["replies"] and not page.locator("main img").count()
        press(page, "3", "1", "2", "Enter")
        page.keyboard.press("h")
        expect(page.locator("#past")).to_contain_text("3 > 1 > 2")
        page.keyboard.press("Escape")
        press(page, "s")
        expect(page.locator("#stage")).to_contain_text("Every answer is saved")
        page.goto(f"{served.origin}/dashboard")
        expect(page.locator("#charts")).to_contain_text("Held-out accuracy")
        expect(page.locator("#raters")).to_contain_text("owner")
        assert "steps" not in page.inner_text("main")
        page.close()
        assert served.process.wait(30) == 0
    (row,) = rather.text.convert(tmp_path / "run")
    assert [row["ranks"][row["replies"].index(text)] for text in shown] == [1, 2, 0]
    assert len(list(rather.text.convert(tmp_path / "run", trl=True))) == 3


def test_labels_on_a_policy_train_a_reward_that_trains_the_policy(language, tmp_path):
    folder = tmp_path / "labels"

    def answer(total):
        until((folder / "progress.json").exists)
        with Store(folder / "labels.db") as store:
            for number in range(store.label_count() + 1, total + 1):
                until(lambda number=number: store.query_count() >= number)
                store.record(f"key-{number}", number, "owner", Choice(best=0))

    def label(total, **models):
        with ThreadPoolExecutor() as rater:
            answering = rater.submit(answer, total)
            rather.text.label(
                language["pairs"], labels=total, out=folder, port=0, no_browser=True, reply_tokens=6, **models
            )
            answering.result()

    label(4, model=language["gpt2"])
    reward = rather.text.reward(folder, model=language["bert"], batch=2, out=tmp_path / "reward", quiet=True)
    policy = rather.text.train(
        folder, model=language["gpt2"], reward=reward, steps=1, reply_tokens=6, out=tmp_path / "policy"
    )
    label(10, model=policy, reward=reward)
    assert len(list(rather.text.convert(folder))) == rather.Run(folder).status()["labels"] == 10
    with Store(folder / "labels.db") as store:
        assert store.query(store.query_count()).origins == ("model:policy",) * 2
