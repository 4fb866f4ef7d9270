"use strict";

const microseconds = { ns: 1e-3, us: 1, ms: 1e3 };
const byWords = new Intl.Collator("en", { numeric: true });

function figureIn(text) {
  const match = /^([-+]?[\d.]+(?:e[-+]?\d+)?) ?(ns|us|ms)?/.exec(text);
  return match ? Number(match[1]) * (microseconds[match[2]] ?? 1) : NaN;
}

// Cells without a figure go last, whichever way the rest are sorted.
function compareCells(a, b, direction) {
  const [x, y] = [figureIn(a), figureIn(b)];
  if (isNaN(x) !== isNaN(y)) return isNaN(x) ? 1 : -1;
  return direction * (isNaN(x) ? byWords.compare(a, b) : x - y);
}

function sortBy(heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const body = heading.closest("table").tBodies[0];
  const textOf = (row) => row.cells[heading.cellIndex].textContent;
  body.append(...[...body.rows].sort((a, b) => compareCells(textOf(a), textOf(b), direction)));
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.nextElementSibling.querySelector("tbody").rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (heading) sortBy(heading);
});
document.addEventListener("input", (event) => filterBy(event.target));

// The browser's own tooltips are slow to come, so the plots' titles move into one of ours.
for (const title of document.querySelectorAll(".plot title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.remove();
}
const tip = document.getElementById("tip");
document.addEventListener("pointermove", (event) => {
  const text = event.target.dataset?.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
});
