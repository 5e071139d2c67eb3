// A button that sends a file to the kernel in pieces. Jupyter closes the connection, with no
// error, when one message is over 10 MB.
const PIECE = 4_000_000;

function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-button widget-button",
    textContent: "Choose a log",
    onclick: () => input.click(),
  });
  const status = Object.assign(document.createElement("span"), { role: "status" });
  const finish = (text) => {
    status.textContent = text;
    button.disabled = false;
    input.value = ""; // So that the same file can be chosen again.
  };
  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    button.disabled = true;
    status.textContent = ` Working on ${file.name}…`;
    const about = { name: file.name, size: file.size };
    const end = file.size > model.get("limit") ? 0 : file.size; // The kernel will refuse it.
    try {
      let start = 0;
      do {
        const piece = await file.slice(start, Math.min(start + PIECE, end)).arrayBuffer();
        model.send({ ...about, start }, undefined, [piece]);
      } while ((start += PIECE) < end);
    } catch (error) {
      finish(` Cannot read ${file.name}: ${error.message} Choose it again.`);
    }
  };
  model.on("msg:custom", () => finish(""));
  el.append(button, input, status);
}

export default { render };
