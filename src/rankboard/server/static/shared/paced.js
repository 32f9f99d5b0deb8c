/** Wraps a job so that runs never overlap, a burst costs one more run, and the last call wins. */
export function paced(job, pauseMilliseconds) {
  let waiting = null;
  let running = false;
  return async (...args) => {
    waiting = args;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const latest = waiting;
        waiting = null;
        await job(...latest);
        await new Promise((resume) => setTimeout(resume, pauseMilliseconds));
      }
    } finally {
      running = false;
    }
  };
}
