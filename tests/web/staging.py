"""A served run folder with no trainer, whose queries and progress a test sets by hand. And a rater's moves."""

import io
from contextlib import ExitStack
from functools import cache

import av
import numpy as np

from rather.feedback.records import Item
from rather.feedback.store import Store
from rather.runs.folder import Progress, RunFolder
from rather.web.address import Address
from rather.web.server import serve

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)> & 'co'"
STEPS, FPS = 20, 20


@cache
def film():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", FPS, width=64, height=48, pix_fmt="yuv420p")
        for step in range(STEPS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 10 * step, np.uint8))))
        container.mux(stream.encode())
    return file.getvalue()


class Staged:
    """It keeps its port from one `start` to the next."""

    def __init__(self, path, text=False, port=0, labels=30):
        self.folder, self.port, self._serving = RunFolder(path), port, ExitStack()
        self.folder.films.mkdir(parents=True)
        self.store = Store(self.folder.store, create=True)
        config = {"ask": "", "instructions": "", "labels": labels, "lease_seconds": 120}
        self.folder.write_manifest({"kind": "text-labels" if text else "control", "config": config})
        self.start()
        self.report()

    def start(self):
        address = Address(port=self.port)
        socket = self._serving.enter_context(address.listen())
        self.port, self.origin = socket.getsockname()[1], address.url(socket)
        self.site = self._serving.enter_context(serve(self.folder, self.store, address, socket, training=True))

    def stop(self):
        self._serving.close()

    def link(self, name="owner"):
        roster = self.store.roster
        return f"{self.origin}/?token={roster.owner_token() if name == 'owner' else roster.invite(name)}"

    def report(self, **progress):
        budget = self.site.config["labels"] or 0
        self.folder.write_progress(Progress(total_labels=budget, total_steps=100, **progress))

    def ask(self, count=1, kind="choice", k=2):
        view = {"steps": STEPS, "padding": 0, "steps_per_second": FPS}
        for _ in range(count):
            items = [Item(f"clip-{self.store.query_count() + 1}-{n}", b"", view) for n in range(k)]
            for item in items:
                self.folder.film(item.id).write_bytes(film())
            self.store.ask(kind, items, step=0)

    def ask_about(self, prompt, *replies, shared=False):
        turns, number = [{"role": "user", "content": prompt}], self.store.query_count()
        items = [Item(f"{number}-{n}", b"", {"prompt": turns, "text": text}) for n, text in enumerate(replies)]
        self.store.ask("choice", items, step=0, shared=shared)

    def stored(self, rater="owner"):
        """A rater's answers by query, as they were on the screen."""
        labels = self.store.history(rater, 100)
        return {label.query.id: label.answer.reordered(np.argsort(label.shown).tolist()) for label in labels}


def ready(page, query=None):
    """The id of the query on the screen, once it can be answered."""
    page.wait_for_selector('#stage[data-ready="true"]' + (f'[data-query="{query}"]' if query else ""))
    return int(page.get_attribute("#stage", "data-query"))


def press(page, *keys, on=None):
    query = ready(page, on)
    for key in keys:
        page.keyboard.press(key)
    return query


def click(page, name):
    ready(page)
    page.get_by_role("button", name=name, exact=True).click()


def videos(page, expression):
    return page.eval_on_selector_all("#stage video", f"all => all.map(video => {expression})")


def open_tab(page, url):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


def open_dashboard(page):
    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("rowheader", name="owner").wait_for()
    return page
