// The served page: it builds a tab for each tool, asks for the server's token, and sends each form to the API.
//
// A tool is a pair of files in this folder. NAME.html has a panel whose id is the kind of thing that the tool
// queries: a pipeline's name, or `index`. The panel's script exports, under that same id, an object with:
//   route                  the API route, without `v1/`
//   request(fields)        returns the request's body, given the form's fields
//   show(reply, request)   returns a headline and a list of elements

import { element } from "./elements.js";

const panels = [...document.querySelectorAll("[role=tabpanel]")].sort((a, b) => a.id.localeCompare(b.id));
const tablist = document.querySelector("[role=tablist]"), unlock = document.getElementById("unlock");
const trouble = document.getElementById("trouble");
const tabs = () => [...tablist.children].filter((tab) => !tab.hidden);
let token = "", demos = new Set(), unloaded = new Set();

async function call(route, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`v1/${route}`, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer. Check that it is still running.");
  });
  unlock.hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That is not the server's token." : "");
  if (response.status >= 500 && response.status !== 503) throw new Error("The server failed. Its log has the cause.");
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

function select(chosen) {
  for (const tab of tablist.children) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

function caption({ name, demo, version }) {
  return name + (demo ? " (the demo's)" : version === "built-in" ? " (built-in)" : "");
}

async function start() {
  try {
    const { models, indexes } = await call("served");
    demos = new Set(models.filter((model) => model.demo).map((model) => model.name));
    unloaded = new Set(models.filter((model) => !model.loaded).map((model) => model.name));
    for (const { id: kind } of panels) {
      const available = kind === "index" ? indexes : models.filter((model) => model.pipeline === kind);
      // A model that is not loaded may need a large download, so it comes last and is never preselected over another.
      const rank = (served) => (served.loaded === false ? 2 : Number(Boolean(served.demo)));
      const choices = available.toSorted((a, b) => rank(a) - rank(b)).map((served) =>
        element("option", { value: served.name, selected: served.default && served.loaded !== false }, caption(served)));
      document.querySelector(`#${kind} select`).replaceChildren(...choices);
      document.getElementById(`${kind}-tab`).hidden = !available.length;
    }
    tablist.hidden = false;
    // A tab whose only model is not loaded was not what the server was started for.
    const isLoaded = (tab) => !unloaded.has(document.querySelector(`#${tab.getAttribute("aria-controls")} select`).value);
    select(tabs().find(isLoaded) ?? tabs()[0]);
    trouble.textContent = tabs().length ? "" : "To search with this encoder, make an index and serve it with --index.";
  } catch (error) {
    trouble.textContent = error.message;
  }
}

function origin({ index, model, version }) {
  if (index) return `${index}, version ${version} · model: ${model}`;
  if (version === "built-in") return `${model}, the built-in model, which has not been trained on your data`;
  const caution = demos.has(model) ? " · This is the demo's toy model. Train your own before you rely on a result." : "";
  return `${model}, version ${version}${caution}`;
}

function connect(kind, tool) {
  const [form, status, results] = ["form", "[role=status]", ".results"].map((part) => document.querySelector(`#${kind} ${part}`));
  let latest;
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const request = (latest = tool.request(Object.fromEntries(new FormData(form))));
    const waiting = unloaded.has(request.model) ? "Loading the built-in model, which may need a download …" : "Working …";
    Object.assign(status, { className: "", textContent: waiting });
    const reply = await call(tool.route, request).catch((error) => error);
    // A slow reply must not replace the reply to a later request.
    if (request !== latest) return;
    const hasFailed = reply instanceof Error;
    if (!hasFailed) unloaded.delete(request.model);
    const [headline, shown] = hasFailed ? [reply.message, []] : tool.show(reply, request);
    status.className = hasFailed ? "bad" : "";
    status.textContent = hasFailed ? headline : `${headline} · ${origin(reply)}`;
    results.replaceChildren(...shown);
    // Scroll to the results if a long form has pushed them low on the screen.
    if (status.getBoundingClientRect().top > 0.6 * innerHeight) status.scrollIntoView();
  });
}

tablist.addEventListener("click", ({ target }) => target.matches("[role=tab]") && select(target));
tablist.addEventListener("keydown", ({ key, target }) => {
  const at = tabs().indexOf(target), next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[key];
  if (next === undefined) return;
  const tab = tabs().at(next % tabs().length);
  select(tab);
  tab.focus();
});
unlock.addEventListener("submit", async (event) => {
  event.preventDefault();
  token = unlock.elements.token.value.trim();
  await start();
  if (unlock.hidden) tablist.querySelector("[aria-selected=true]")?.focus();
});
for (const panel of panels) {
  const tab = element("button", { id: `${panel.id}-tab` }, panel.dataset.tab);
  tab.setAttribute("role", "tab");
  tab.setAttribute("aria-controls", panel.id);
  panel.setAttribute("aria-labelledby", tab.id);
  tablist.append(tab);
  connect(panel.id, (await import(`./${panel.dataset.script}`))[panel.id]);
}
start();
