// The request size in each round, drawn as SVG. Its colours are in page.css.

export const number = (value) => value.toLocaleString("en-US");

/** `yours` may be missing. If `before` is given, the reader's line moves from there. */
export function drawChart(svg, { raw, goal, limit, yours, before }) {
  const [width, height, last] = [svg.clientWidth, svg.clientHeight, raw.length - 1];
  const top = raw[last] * 1.05;
  const x = (round) => 46 + (round / last) * (width - 140);
  const y = (tokens) => 22 + (1 - Math.min(tokens / top, 1)) * (height - 60);
  const points = (sizes, first = 0) => `M${sizes.map((size, i) => `${x(first + i)},${y(size)}`).join("L")}`;
  const text = (kind, across, down, words, anchor = "start") =>
    `<text class="${kind}" x="${across}" y="${down + 4}" text-anchor="${anchor}">${words}</text>`;
  const level = (kind, tokens) => `<path class="${kind}" d="M${x(0)},${y(tokens)}H${x(last)}"/>`;

  const parts = [text("axis", 0, 6, "Request size (tokens)")];
  parts.push(text("axis", x(last / 2), height - 8, "Round", "middle"));
  for (let tokens = 0; tokens < top; tokens += 2500) {
    parts.push(level("grid", tokens), text("axis", x(0) - 6, y(tokens), number(tokens), "end"));
  }
  for (let round = 0; round <= last; round += 5) {
    parts.push(text("axis", x(round), y(0) + 13, round, "middle"));
  }
  parts.push(level("axis", limit), text("axis", x(0) + 4, y(limit) - 10, `window: ${number(limit)}`));

  const refused = raw.findIndex((size) => size > limit);
  parts.push(
    `<path class="goal" d="${points(goal)}"/>`,
    `<path class="raw" d="${points(raw.slice(0, refused + 1))}"/>`,
    `<path class="raw refused" d="${points(raw.slice(refused), refused)}"/>`,
    `<path class="raw" d="M${x(refused) - 5},${y(raw[refused]) - 5}l10,10m0,-10l-10,10"/>`,
    text("raw", x(refused) - 8, y(raw[refused]) - 14, "refused", "end"),
  );
  if (yours) {
    const start = `--before: path('${points(before ?? yours)}')`;
    parts.push(`<path class="yours" style="${start}" d="${points(yours)}"/>`);
  }

  const ends = Object.entries({ raw, yours, goal }).filter(([, sizes]) => sizes);
  let floor = 0;
  for (const [name, sizes] of ends.sort((a, b) => b[1][last] - a[1][last])) {
    floor = Math.max(y(sizes[last]), floor + 14); // Labels must not overlap.
    parts.push(text(name, x(last) + 6, floor, `${name}: ${number(sizes[last])}`));
  }
  svg.innerHTML = parts.join("");
  const lines = ends.map(([name, sizes]) => `${name}, ${number(sizes[last])}`).join("; ");
  svg.setAttribute("aria-label", `Request size by round. Tokens in round ${last}: ${lines}.`);
}
