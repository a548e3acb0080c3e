// Headings become buttons only here, so that a page without scripts has no dead controls.
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const key = row => JSON.parse(row.cells[heading.cellIndex].dataset.key);
  body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b), sign)));
}

// What has no value, such as a miss, comes last in either direction.
function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * ((a > b) - (a < b));
}

for (const heading of document.querySelectorAll("thead th")) {
  const button = document.createElement("button");
  button.title = "Sort by this column";
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}
