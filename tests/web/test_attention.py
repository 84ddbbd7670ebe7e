"""Only a rater who has seen a query, and means to answer it, answers it."""

from harness import until
from playwright.sync_api import expect
from staging import PHONE, open_dashboard, press, ready, videos

from rather.feedback.answers import Choice

ESSAY = "\n".join(f"Line {n} of a long reply." for n in range(80))
HEBREW = "מה השעה עכשיו?"


def test_a_slow_double_click_answers_once(stage, visit):
    run = stage()
    run.ask(3)
    page = visit(run.link())
    ready(page)
    # In the page, so that a busy machine cannot stretch the gap.
    page.evaluate("""async () => {
        const click = () => document.querySelector("#stage figure").dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 1}));
        const first = performance.now();
        click();
        await new Promise((resolve) => setTimeout(resolve, 450));
        if (performance.now() - first < 850) click();
    }""")  # noqa: E501
    page.wait_for_timeout(900)
    assert ready(page) == 2
    page.locator("#stage video").last.click()
    until(lambda: len(run.stored()) == 2)
    assert run.stored() == {1: Choice(best=0), 2: Choice(best=1)}


def test_keys_do_nothing_until_every_clip_has_loaded(stage, visit):
    run, held = stage(), []
    page = visit(run.link())
    page.route("**/films/clip-1-0.mp4*", lambda route: held.append(route))
    run.ask(2)
    page.wait_for_selector("#stage figure")
    page.wait_for_timeout(600)
    for key in ("ArrowLeft", "s"):
        page.keyboard.press(key)
    assert page.get_attribute("#stage", "data-query") == "1"
    expect(page.locator("#prompt")).to_contain_text("Loading")
    held[0].continue_()
    page.unroute_all()
    press(page, "ArrowRight")
    assert until(run.stored) == {1: Choice(best=1)}


def test_six_clips_are_kept_in_step_alike(stage, visit):
    run = stage()
    run.ask(k=6)
    page = visit(run.link())
    ready(page)
    page.evaluate("""() => {
        const all = [...document.querySelectorAll("#stage video")];
        for (const video of all) {
            video.seeks = 0;
            video.addEventListener("seeking", () => video.seeks++);
        }
        // One lags, as a clip does on a busy machine.
        setInterval(() => (all[3].playbackRate = 0.25), 5);
    }""")
    until(lambda: max(videos(page, "video.seeks")) >= 3)
    seeks = videos(page, "video.seeks")
    assert max(seeks) - min(seeks) <= 1


def test_keys_do_what_help_says(stage, visit):
    run = stage()
    run.ask(k=4)
    run.ask(kind="ranking")
    page = visit(run.link())
    ready(page)
    page.get_by_role("button", name="Help").click()
    assert "←" not in page.inner_text("#help") and "Clip 4\t4" in page.inner_text("#help")
    press(page, "Escape", " ")
    expect(page.locator("#pause")).to_have_text("Play")
    press(page, "4")
    page.get_by_role("button", name="Help").press("Enter")
    press(page, "Escape", "2", "1", "Enter", on=2)
    until(lambda: len(run.stored()) == 2)
    expect(page.locator("#help")).to_be_hidden()


def test_reading_never_votes(stage, visit):
    run = stage(text=True)
    run.ask_about("Write at length.", ESSAY, ESSAY.upper())
    page = visit(run.link())
    ready(page)
    page.locator(".reply").first.dblclick(position={"x": 20, "y": 25})
    assert page.evaluate("String(getSelection())").strip().lower() == "line"
    press(page, "ArrowDown", "ArrowDown", " ", on=1)
    until(lambda: page.evaluate("scrollY") > 200)
    expect(page.get_by_role("button", name="Equal")).to_be_in_viewport()
    assert not run.stored()
    press(page, "=")
    assert until(run.stored) == {1: Choice(best=None)}


def test_text_is_readable_on_a_phone_and_from_right_to_left(stage, visit):
    run = stage(text=True)
    run.ask_about(f"{HEBREW}\n{ESSAY}", *(f"Reply {n}" for n in range(4)))
    page = visit(run.link(), **PHONE)
    ready(page)
    prompt = page.locator("#conversation p")
    expect(prompt).to_have_css("direction", "rtl")
    assert 0 < prompt.bounding_box()["y"] < 300 and not page.evaluate("conversation.scrollTop")
    assert all(reply.bounding_box()["width"] > 300 for reply in page.locator(".reply").all())


def test_a_rater_who_has_done_all_they_can_is_told_and_the_dashboard_lists_the_rest(stage, visit):
    run = stage(text=True)
    run.link("guest")
    run.ask_about("Hello", "Hi", "Go away", shared=True)
    page = visit(run.link())
    press(page, "1")
    run.report(exhausted=True)
    expect(page.locator("#stage")).to_contain_text("You have answered all that you can")
    expect(open_dashboard(page).locator("#outstanding")).to_have_text(
        "Query #1: answered by owner, and waiting for another rater"
    )
