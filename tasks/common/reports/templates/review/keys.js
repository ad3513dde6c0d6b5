// The keys that every review page has.

const MOVES = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 };
const SIDES = { h: -1, l: 1, ArrowLeft: -1, ArrowRight: 1 };

// Returns the name of a pressed key. On a non-Latin layout such as Korean, a letter is known by its position.
// The case comes from Shift alone, so that Caps Lock cannot change what a key does.
function keyName(event) {
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.match(/^Key(.)$/)?.[1];
  return letter ? (event.shiftKey ? letter.toUpperCase() : letter.toLowerCase()) : event.key;
}

// Handles a key that was pressed outside a field. `buttons` maps keys to the ids of the buttons that they
// click. `goTo(at)` moves in the list, and `moveSelection(side, withShift)` selects a neighbouring word.
function onShortcut(event, buttons, goTo, moveSelection) {
  const key = keyName(event);
  if (event.altKey || ((event.ctrlKey || event.metaKey) && !/^[zZy]$/.test(key))) return;
  const side = SIDES[key] ?? SIDES[key.toLowerCase()];
  if (key in MOVES) goTo(current + MOVES[key]);
  else if (side) moveSelection(side, event.shiftKey);
  else if (key === "/") $("search").select();
  else if (!(key in buttons)) return;
  else if (!event.repeat) $(buttons[key]).click();
  event.preventDefault();
}
