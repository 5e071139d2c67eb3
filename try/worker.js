// Python runs here, away from the page, which can end this worker at any time.

const fail = (error) => postMessage({ failed: `${error?.message ?? error}`.trim().split("\n").at(-1) });

// Pyodide fetches its own files. It reports no progress, and waits for ever if one is bad.
let loaded = 0;
const plainFetch = fetch;
self.fetch = async (url, options) => {
  const name = `${url}`.split("/").at(-1);
  try {
    const response = await plainFetch(url, options);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const pieces = [];
    for (let reader = response.body.getReader(), piece; (piece = (await reader.read()).value); ) {
      pieces.push(piece);
      postMessage({ loaded: (loaded += piece.length) });
    }
    const type = name.endsWith(".wasm") ? "application/wasm" : "";
    return new Response(new Blob(pieces, { type }));
  } catch (error) {
    fail(`${name} could not be fetched: ${error.message}`);
    return new Promise(() => {}); // The page now ends this worker.
  }
};
const instantiate = WebAssembly.instantiateStreaming;
WebAssembly.instantiateStreaming = (...given) => instantiate(...given).catch(fail);

try {
  const course = fetch("course.zip").then((response) => response.arrayBuffer());
  const { loadPyodide } = await import("./pyodide/pyodide.mjs");
  const python = await loadPyodide({ stdin: () => null });
  python.FS.writeFile("/course.zip", new Uint8Array(await course));
  python.runPython("import sys; sys.path.append('/course.zip')");
  const bridge = python.pyimport("bridge");
  onmessage = ({ data: { name, args } }) => {
    try {
      postMessage({ result: JSON.parse(bridge.handle(name, JSON.stringify(args))) });
    } catch (error) {
      fail(error);
    }
  };
  postMessage({ result: "ready" });
} catch (error) {
  fail(error);
}
