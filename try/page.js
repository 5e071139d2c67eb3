// The page: five exercises, the reader's saved work, and the chart that their answers draw.

import { drawChart, number } from "./chart.js";
import { makeEditor } from "./editor.js";
import { Python } from "./python.js";
import course from "course.json"; // build.py makes it from the exercises' notebooks.

const $ = (id) => document.getElementById(id);
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children); // A string is added as text, never as HTML.
  return node;
}

// Saved work. `code` is what is in the editor, and `passed` what last passed its checks.

const unsaved = new Map();
const keyOf = (exercise, field) => `context-engineering/1/${exercise.assignment}/${field}`;

function read(key) {
  try {
    return unsaved.get(key) ?? localStorage.getItem(key);
  } catch {
    return null; // The browser blocks storage. `save` tells the reader.
  }
}

function save(exercise, field, text) {
  const key = keyOf(exercise, field);
  try {
    localStorage.setItem(key, text);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, text);
  }
  const warning = "This browser does not let the page save your work. Download it before you leave.";
  $("saving").textContent = unsaved.size ? warning : "";
}

const codeOf = (exercise) => read(keyOf(exercise, "code")) ?? exercise.stub;
const passedCode = (exercise) => read(keyOf(exercise, "passed"));

// The chart.

const switchedOff = new Set();
let lines = course.run;
let drawings = 0;

function showStages() {
  for (const box of $("stages").elements) {
    box.disabled = !passedCode(course.exercises.find(({ name }) => name === box.name));
    box.checked = !box.disabled && !switchedOff.has(box.name);
  }
}

async function redraw() {
  showStages();
  const drawing = ++drawings;
  const running = course.exercises.filter(
    (exercise) => exercise.inChart && passedCode(exercise) && !switchedOff.has(exercise.name),
  );
  const answers = Object.fromEntries(running.map((one) => [one.name, passedCode(one)]));
  const run = running.length
    ? await python.call("run_rounds", answers).catch((error) => ({ problem: error.message }))
    : {};
  if (drawing !== drawings) return;
  const before = lines.yours ?? lines.raw;
  lines = { ...course.run, yours: run.sizes };
  drawChart($("chart"), { ...lines, before });
  describeRun(run, Object.keys(answers));
}

function describeRun({ sizes, problem }, names) {
  const refused = (sizes ?? course.run.raw).findIndex((size) => size > course.run.limit);
  const who = sizes ? "Your agent" : "The raw agent";
  $("finding").textContent =
    refused < 0
      ? `${who} finishes, and its last request has ${number(sizes.at(-1))} tokens`
      : `${who} is refused at round ${refused}`;
  const sentences = [
    sizes ? `The blue line uses your ${names.join(", ")}.` : problem ? "" : "None of your code runs here yet.",
    sizes && !names.includes("estimate_tokens") ? "The library's estimate_tokens counted it." : "",
    "The raw line and the goal come from the library's code.",
  ];
  $("whose").replaceChildren(element("p", { className: "problem" }, problem ?? ""), sentences.join(" "));
}

// The exercise that is open.

let current;
let checks = 0;

function showExercises() {
  course.exercises.forEach((exercise, position) => {
    const button = $("exercises").children[position];
    const hasPassed = passedCode(exercise) === codeOf(exercise);
    const tick = element("span", { className: "passed", role: "img", ariaLabel: "passed" }, " ✓");
    button.replaceChildren(`${position + 1} ${exercise.name}`, hasPassed ? tick : "");
    button.ariaCurrent = exercise === current;
  });
}

function open(exercise) {
  current = exercise;
  history.replaceState(null, "", `#${exercise.name}`);
  $("statement").innerHTML = exercise.statement;
  $("statement").scrollTop = 0;
  $("imports").textContent = `# Already imported: ${exercise.given.join(", ")}`;
  $("verdict").replaceChildren();
  $("hints").replaceChildren();
  editor.open(codeOf(exercise));
  showExercises();
}

async function check() {
  const [exercise, code, turn] = [current, codeOf(current), ++checks];
  $("verdict").replaceChildren(element("p", {}, "Checking…"));
  const verdict = await python
    .call("check", exercise.name, code)
    .catch((error) => ({ summary: error.message }));
  if ("passed" in verdict) save(exercise, "passed", verdict.passed ? code : "");
  showExercises();
  if (turn === checks && exercise === current) showVerdict(verdict);
  if ("passed" in verdict) redraw();
}

function showVerdict({ passed, summary, html = "", printed }) {
  $("verdict").replaceChildren(
    element("p", { className: passed ? "passed" : "problem" }, summary),
    element("div", { innerHTML: html }), // The grader has escaped all that came from the answer.
    printed ? element("pre", {}, `Your code printed:\n${printed}`) : "",
  );
  $("verdict").firstChild.scrollIntoView({ block: "nearest" });
  if (!passed) return;
  const next = course.exercises.find((exercise) => !passedCode(exercise));
  const go = () => (open(next), $("exercises").querySelector("[aria-current=true]").focus());
  const onward = next
    ? element("button", { onclick: go }, `Next: ${next.name}`)
    : element("a", { href: "../notebooks/06_pipeline.html" }, "All five pass. Go on to chapter 06.");
  const toChart = () => $("experiment").scrollIntoView();
  const chart = current.inChart ? element("button", { onclick: toChart }, "See the chart") : "";
  $("verdict").append(element("p", {}, current.effect), element("div", { className: "buttons" }, chart, onward));
}

function hint() {
  const shown = $("hints").children.length;
  const { hints } = current;
  if (shown === hints.length) return;
  $("hints").append(element("p", {}, `Hint ${shown + 1} of ${hints.length}. ${hints[shown]}`));
  $("hints").lastChild.scrollIntoView({ block: "nearest" });
}

function download() {
  const notebook = structuredClone(current.notebook);
  notebook.cells.find((cell) => cell.id === "answer").source = codeOf(current);
  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  element("a", { href: URL.createObjectURL(file), download: `${current.assignment}.ipynb` }).click();
}

// Starting.

function showStatus(text, ...more) {
  $("status").className = "";
  $("status").replaceChildren(text, ...more);
}

const progress = element("progress", { max: course.bytes, ariaLabel: "Loading Python" });
const python = new Python({
  onProgress(bytes) {
    progress.value = bytes;
    if (!progress.isConnected) showStatus("Loading Python. You can start to write now. ", progress);
  },
  onReady: () => showStatus("Python is ready."),
  onFailure(error) {
    showStatus(error.message);
    $("status").className = "problem";
  },
});

const editor = makeEditor($("editor"), {
  onChange(code) {
    save(current, "code", code);
    showExercises();
  },
  onCheck: check,
});

for (const exercise of course.exercises) {
  $("exercises").append(element("button", { onclick: () => open(exercise) }));
  if (!exercise.step) continue;
  const { name } = exercise;
  const onchange = () => (switchedOff.delete(name) || switchedOff.add(name), redraw());
  const box = element("input", { type: "checkbox", name, onchange });
  const about = element("span", { className: "quiet" }, exercise.step);
  $("stages").append(element("label", {}, box, element("code", {}, name), about));
}
$("check").onclick = check;
$("hint").onclick = hint;
$("download").onclick = download;
$("reset").onclick = () => confirm("Replace your code with the starting code?") && editor.replace(current.stub);

const named = () => course.exercises.find(({ name }) => `#${name}` === location.hash);
addEventListener("hashchange", () => named() && open(named()));
// The page is open in another tab too. Follow it, or the next key here would undo that work.
addEventListener("storage", ({ key }) => {
  if (key === keyOf(current, "code")) editor.open(codeOf(current));
  if (key?.endsWith("/passed")) redraw();
  showExercises();
});

const theme = read("mode"); // What the reader chose in the book.
if (theme === "light" || theme === "dark") document.documentElement.style.colorScheme = theme;
document.querySelector("main").hidden = false;
open(named() ?? course.exercises[0]);
new ResizeObserver(() => drawChart($("chart"), lines)).observe($("chart"));
describeRun({}, []);
redraw();
