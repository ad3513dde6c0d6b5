// Keep the filters in <nav> in the page's address, so that they survive Back and a reload.

const FILTERS = [...document.querySelectorAll("nav :is(input, select)")];
const filterValue = filter => (filter.type === "checkbox" ? (filter.checked ? "on" : "") : filter.value);

function saveFilters() {
  const chosen = FILTERS.filter(filterValue).map(filter => [filter.id, filterValue(filter)]);
  const address = Object.assign(new URL(location), { hash: new URLSearchParams(chosen) });
  if (address.href !== location.href) history.replaceState(null, "", address);
}

// Restores the filters from the address, and calls `onChange(filter)` whenever the reviewer changes one.
function connectFilters(onChange) {
  const saved = new URLSearchParams(location.hash.slice(1));
  window.onhashchange = () => location.reload();
  for (const filter of FILTERS) {
    // The browser would restore the control by itself, but only after the list has been drawn.
    filter.autocomplete = "off";
    if (filter.type === "checkbox") filter.checked = saved.has(filter.id);
    else filter.value = saved.get(filter.id) ?? "";
    if (filter.selectedIndex < 0) filter.selectedIndex = 0;
    // After a choice with the mouse, a menu gives up the focus so that shortcuts work again. A choice by
    // typing keeps the focus, because more letters may follow.
    let isTyped = false;
    filter.onkeydown = () => void (isTyped = true);
    filter.onpointerdown = filter.onblur = () => void (isTyped = false);
    filter[filter.type === "search" ? "oninput" : "onchange"] = () => {
      onChange(filter);
      if (filter.matches("select") && !isTyped) filter.blur();
    };
  }
}
