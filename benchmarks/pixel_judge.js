// Stands in for a person: watches the two videos, and times each key press until the next pair plays.

const pair = () => [...document.querySelectorAll("#stage video")];
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
const runs = (video) => !video.paused && video.readyState >= video.HAVE_FUTURE_DATA && video.currentTime > 0;
const tick = () => new Promise((resolve) => setTimeout(resolve, 2));

/** Resolves once the clocks of two new videos are running, and the page has been painted with them. */
async function playing(other) {
  while (pair().length < 2 || pair()[0] === other || !pair().every(runs)) await tick();
  await painted();
}

/** How far from upright the red rod is, in radians. */
function tilt(video, canvas) {
  const size = canvas.canvas.width;
  canvas.drawImage(video, 0, 0, size, size);
  const { data } = canvas.getImageData(0, 0, size, size);
  let [right, up] = [0, 0];
  for (let pixel = 0; pixel < size * size; pixel++) {
    const redness = Math.max(0, data[4 * pixel] - data[4 * pixel + 1] - 20);
    right += redness * ((pixel % size) + 0.5 - size / 2);
    up += redness * (size / 2 - Math.floor(pixel / size) - 0.5);
  }
  return Math.atan2(right, up);
}

window.judge = {
  waits: [],
  playing,
  /** The mean squared tilt of each clip over one loop. */
  async watch() {
    await playing();
    const canvas = new OffscreenCanvas(64, 64).getContext("2d", { willReadFrequently: true });
    const [sums, end] = [[0, 0], performance.now() + 1000 * pair()[0].duration];
    let looks = 0;
    for (; performance.now() < end; looks++) {
      pair().forEach((video, side) => (sums[side] += tilt(video, canvas) ** 2));
      await new Promise((resolve) => setTimeout(resolve, 60));
    }
    return sums.map((sum) => sum / looks);
  },
};

window.addEventListener("keydown", ({ timeStamp }) => {
  playing(pair()[0]).then(() => judge.waits.push(performance.now() - timeStamp));
}, { capture: true });
