// One tool of the page: it sends its form to the API, shows the reply, and keeps the request in the history.
//
// A tool is a pair of files in this folder. NAME.html has a panel whose id is the kind of thing that the tool
// queries: a pipeline's name, or `index`. The panel's script exports, under that same id, an object with:
//   route                       the API route, without `v1/`
//   request(fields)             returns the request's body, given the form's fields
//   show(reply, request, send)  returns a headline, a list of elements, and perhaps one to focus.
//                               `send` makes another request
// It may also have:
//   fill(request, send)         shows the parts of a request that are no fields of the form
//   reset()                     forgets those parts, when another model or index is chosen
//   toAddress, fromAddress      convert a request to and from URLSearchParams, so that it can be linked to

import { call } from "./api.js";
import { element } from "./elements.js";

function caption({ name, demo, version }) {
  return name + (demo ? " (the demo's)" : version === "built-in" ? " (built-in)" : "");
}

// A model that is not loaded may need a large download, so it comes last and is never preselected over another.
const rank = (served) => (served.loaded === false ? 2 : Number(Boolean(served.demo)));

export class Tool {
  available = [];
  // The request whose reply is shown or awaited.
  latest = null;

  constructor(panel, script) {
    const [form, status, results] = ["form", "[role=status]", ".results"].map((part) => panel.querySelector(part));
    Object.assign(this, { kind: panel.id, script, form, status, results, menu: form.elements.served });
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.send(script.request(Object.fromEntries(new FormData(form))));
    });
    this.menu.addEventListener("change", () => {
      const wasSent = this.latest;
      this.clear();
      script.reset?.();
      if (wasSent && form.elements.text.value.trim()) form.requestSubmit();
      else if (wasSent) this.send(null);
    });
  }

  get isLoaded() {
    return this.find(this.menu.value)?.loaded !== false;
  }

  find(name) {
    return this.available.find((served) => served.name === name);
  }

  // List the models or indexes that are served now, and keep the user's choice among them.
  offer(available) {
    if (JSON.stringify(available) === JSON.stringify(this.available)) return;
    const chosen = this.menu.value;
    this.available = available;
    this.menu.replaceChildren(...available.toSorted((a, b) => rank(a) - rank(b)).map((served) =>
      element("option", { value: served.name, selected: served.default && served.loaded !== false }, caption(served))));
    if (this.find(chosen)) this.menu.value = chosen;
  }

  clear() {
    this.latest = null;
    this.status.textContent = "";
    this.results.replaceChildren();
  }

  origin({ index, model, version }) {
    if (index) return `${index}, version ${version} · model: ${model}`;
    if (version === "built-in") return `${model}, the built-in model, which has not been trained on your data`;
    const caution = this.find(model)?.demo ? " · This is the demo's toy model. Train your own before you rely on a result." : "";
    return `${model}, version ${version}${caution}`;
  }

  // The texts of a check or an audit may be long or private, so they stay out of the address.
  address(request = this.latest) {
    return `#${new URLSearchParams([["tab", this.kind], ...((request && this.script.toAddress?.(request)) ?? [])])}`;
  }

  // Show a request from the browser's history or from a link, or an empty form if there is none.
  restore(request) {
    if (JSON.stringify(request) === JSON.stringify(this.latest)) return;
    for (const field of this.form.querySelectorAll("input, textarea")) field.value = field.name === "where" ? "" : request?.[field.name] ?? "";
    if (this.find(request?.model ?? request?.index)) this.menu.value = request.model ?? request.index;
    if (request) this.script.fill?.(request, (other) => this.send(other));
    else this.script.reset?.();
    if (request) this.send(request, false);
    else this.clear();
  }

  // Send a request and show its reply. With null, show nothing.
  async send(request, isNew = true) {
    if (!request) {
      this.clear();
      return history.pushState(null, "", this.address());
    }
    const { status, results, script } = this, send = (other) => this.send(other);
    this.latest = request;
    Object.assign(status, { className: "", textContent: this.isLoaded ? "Working …" : "Loading the built-in model, which may need a download …" });
    const reply = await call(script.route, request).catch((error) => error);
    // A slow reply must not replace the reply to a later request.
    if (request !== this.latest) return;
    if (reply instanceof Error) {
      this.clear();
      return Object.assign(status, { className: "bad", textContent: reply.message });
    }
    const isInView = !this.form.closest("[hidden]"), isRepeat = JSON.stringify(history.state) === JSON.stringify(request);
    if (isNew && isInView && !isRepeat) history.pushState(request, "", this.address(request));
    script.fill?.(request, send);
    const [headline, shown, focused] = script.show(reply, request, send);
    status.textContent = `${headline} · ${this.origin(reply)}`;
    results.replaceChildren(...shown);
    if (focused) focused.focus();
    // Scroll to the results if a long form has pushed them low on the screen.
    else if (status.getBoundingClientRect().top > 0.6 * innerHeight) status.scrollIntoView();
  }
}
