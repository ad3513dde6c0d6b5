// The served page: it builds a tab for each tool, asks for the server's token, and follows what is served.

import { call, Locked, setToken } from "./api.js";
import { element } from "./elements.js";
import { Tool } from "./tool.js";

const REFRESH_MILLISECONDS = 3000;

const tablist = document.querySelector("[role=tablist]"), unlock = document.getElementById("unlock");
const trouble = document.getElementById("trouble");
const tools = [];
const offered = () => tools.filter((tool) => !tool.tab.hidden);
let current = null;

function select(chosen) {
  current = chosen;
  for (const tool of tools) {
    tool.tab.setAttribute("aria-selected", tool === chosen);
    tool.tab.tabIndex = tool === chosen ? 0 : -1;
    document.getElementById(tool.kind).hidden = tool !== chosen;
  }
}

function open(tool) {
  if (tool !== current) history.pushState(tool.latest, "", tool.address());
  select(tool);
}

// Show what the address and its history entry describe: on arrival, on a reload, and on Back or Forward.
function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  // A tab whose only model is not loaded was not what the server was started for.
  select(offered().find((tool) => tool.kind === address.get("tab")) ?? offered().find((tool) => tool.isLoaded) ?? offered()[0]);
  if (!current) return;
  const isOwn = current.kind === address.get("tab");
  current.restore((isOwn && (current.script.fromAddress?.(address) ?? history.state)) || null);
}

function showTrouble(lines) {
  // An alert is read aloud whenever it is written, so an unchanged one is left alone.
  if (trouble.textContent !== lines.join("\n")) trouble.textContent = lines.join("\n");
}

async function refresh() {
  try {
    const { models, indexes, problems } = await call("served");
    for (const tool of tools) {
      tool.offer(tool.kind === "index" ? indexes : models.filter((model) => model.pipeline === tool.kind));
      tool.tab.hidden = !tool.available.length;
    }
    [tablist.hidden, unlock.hidden] = [false, true];
    if (!offered().includes(current)) followAddress();
    const failures = Object.entries(problems).map(([what, cause]) => `The server cannot refresh the ${what}. ${cause}`);
    showTrouble(offered().length ? failures : [...failures, "To search with an encoder, make an index and serve it with --index."]);
  } catch (error) {
    if (error instanceof Locked) unlock.hidden = false;
    showTrouble([error.message]);
  }
}

tablist.addEventListener("keydown", ({ key }) => {
  const at = offered().indexOf(current), next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[key];
  if (next === undefined) return;
  open(offered().at(next % offered().length));
  current.tab.focus();
});
unlock.addEventListener("submit", async (event) => {
  event.preventDefault();
  setToken(unlock.elements.token.value.trim());
  await refresh();
  if (unlock.hidden) current?.tab.focus();
});
for (const panel of [...document.querySelectorAll("[role=tabpanel]")].sort((a, b) => a.id.localeCompare(b.id))) {
  const tool = new Tool(panel, (await import(`./${panel.dataset.script}`))[panel.id]);
  tool.tab = element("button", { id: `${panel.id}-tab`, role: "tab", onclick: () => open(tool) }, panel.dataset.tab);
  tool.tab.setAttribute("aria-controls", panel.id);
  panel.setAttribute("aria-labelledby", tool.tab.id);
  tablist.append(tool.tab);
  tools.push(tool);
}
await refresh();
addEventListener("popstate", () => unlock.hidden && followAddress());
setInterval(() => document.hidden || !unlock.hidden || refresh(), REFRESH_MILLISECONDS);
