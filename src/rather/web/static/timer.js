// A worker, whose timers keep their pace while the tab is in the background. A page's own slow to one a minute.

let timer;
onmessage = ({ data: milliseconds }) => {
  clearTimeout(timer);
  timer = setTimeout(() => postMessage(null), milliseconds);
};
