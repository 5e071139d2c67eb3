// The page's end of the worker. After a crash or a time limit, it starts a new one.

const LOAD_SECONDS = 90; // With no sign of progress.
const CALL_SECONDS = 10; // For what bridge.py cannot stop by itself, such as sum(itertools.count()).

export class Python {
  #worker;
  #ready;
  #queue = Promise.resolve();

  constructor({ onProgress, onReady, onFailure }) {
    Object.assign(this, { onProgress, onReady, onFailure });
    this.#start();
  }

  /** Calls a function of bridge.py, after all earlier calls. An error's text is for the reader. */
  call(name, ...args) {
    const result = this.#queue.then(() => this.#call(name, args));
    this.#queue = result.catch(() => {});
    return result;
  }

  async #call(name, args) {
    if (!this.#worker) this.#start();
    await this.#ready;
    this.#worker.postMessage({ name, args });
    try {
      return await this.#reply(CALL_SECONDS);
    } catch (error) {
      this.#start();
      const what = error.late
        ? `was stopped after ${CALL_SECONDS} s. Is there a loop that never ends?`
        : `made Python crash (${error.message}).`;
      throw new Error(`Your code ${what} Python has been restarted, and your work is kept.`);
    }
  }

  #start() {
    this.onProgress(0);
    this.#worker = new Worker("worker.js", { type: "module" });
    this.#ready = this.#reply(LOAD_SECONDS).catch((error) => {
      throw new Error(`Python could not be loaded: ${error.message}. Press Check to try again.`);
    });
    this.#ready.then(this.onReady, this.onFailure);
  }

  #reply(seconds) {
    const worker = this.#worker;
    return new Promise((resolve, reject) => {
      const stop = (message, late) => {
        clearTimeout(timer);
        worker.terminate();
        if (worker === this.#worker) this.#worker = undefined;
        reject(Object.assign(new Error(message), { late }));
      };
      const wait = () => setTimeout(stop, 1000 * seconds, `no answer came for ${seconds} s`, true);
      let timer = wait();
      worker.onerror = (event) => stop(event.message ?? "worker.js could not be started");
      worker.onmessage = ({ data }) => {
        clearTimeout(timer);
        if ("failed" in data) stop(data.failed);
        else if ("result" in data) resolve(data.result);
        else {
          timer = wait();
          this.onProgress(data.loaded);
        }
      };
    });
  }
}
