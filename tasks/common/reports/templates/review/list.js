// A long list in #list, of which only the rows that are scrolled into view exist in the DOM.

const ROW_HEIGHT = 28;
// The items that pass the filters, and the index of the current one.
let shown = [];
let current = 0;

// Draws the rows in view. `rowOf(item, at)` returns a row's element, and a click on it calls `goTo(at)`.
function drawRows(rowOf, goTo) {
  const first = Math.floor($("list").scrollTop / ROW_HEIGHT);
  const inSight = shown.slice(first, first + Math.ceil($("list").clientHeight / ROW_HEIGHT) + 1);
  $("rows").replaceChildren(
    ...inSight.map((item, offset) => {
      const at = first + offset;
      const row = rowOf(item, at);
      row.style.top = `${at * ROW_HEIGHT}px`;
      return Object.assign(row, {
        role: "option",
        ariaSelected: String(at === current),
        onclick: () => goTo(at),
      });
    }),
  );
}

const rowOfCells = cells => element("div", "row", ...cells.map(cell => element("span", "", cell)));

// Makes the item at an index, or else the nearest one, the current item, and scrolls it into view.
function setCurrent(at) {
  current = Math.max(0, Math.min(at, shown.length - 1));
  const [list, top] = [$("list"), current * ROW_HEIGHT];
  $("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
}
