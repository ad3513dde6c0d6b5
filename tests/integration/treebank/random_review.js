// A reviewer who acts at random, through the page's own keys, words, fields and buttons.
// It runs inside the page, since a browser that is driven from outside paints a frame for each action.
// `files` has the texts that it may import. Gives those, with what it has exported.

async ({ seed, actions, labels, files }) => {
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const choose = options => options[Math.floor(random() * options.length)];
  const byId = id => document.getElementById(id);
  const isVisible = id => byId(id).checkVisibility();
  const told = () => byId("warning").textContent;
  const press = key =>
    document.activeElement.dispatchEvent(
      new KeyboardEvent("keydown", { key, shiftKey: /^[A-Z]$/.test(key), bubbles: true }),
    );
  const clickWord = shiftKey =>
    choose([...document.querySelectorAll("#tree .word")]).dispatchEvent(
      new MouseEvent("click", { shiftKey, bubbles: true }),
    );
  const save = () => {
    byId("new-label").value = choose([byId("new-label").value, ...labels]);
    byId("editor").requestSubmit();
  };
  const isTree = isVisible("swap");

  async function exportFile() {
    const [create, click] = [URL.createObjectURL, HTMLAnchorElement.prototype.click];
    let blob;
    [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [made => void (blob = made), () => {}];
    press("x");
    [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [create, click];
    files.push(await blob.text());
  }

  async function importFile() {
    const transfer = new DataTransfer();
    transfer.items.add(new File([choose(files) ?? ""], "theirs.jsonl"));
    byId("file").files = transfer.files;
    await byId("file").onchange();
  }

  const moves = [
    () => press(choose(["a", "a", "r", "A", "R", "U"])),
    () => press(choose(["a", "a", "r"])),
    () => (clickWord(false), save()),
    () => (clickWord(false), isTree ? press("s") : save()),
    () => (clickWord(false), clickWord(true), isTree || save()),
    () => (clickWord(false), press("u")),
    () => [...choose(["j", "k", "kkk", "jjjj", "kkkkkkk"])].forEach(press),
    () => press(choose(["u", "z", "z", "y", "Escape"])),
    () => choose([exportFile, importFile, importFile])(),
    () => byId(choose(["mine", "theirs", "theirs", "all-mine", "all-theirs"].filter(isVisible)))?.click(),
  ];

  // Each word that the stored decisions change, with its new annotation.
  const storedChanges = () =>
    new Set(
      JSON.parse(localStorage.getItem(STORE) ?? "[]")
        .filter(row => sentenceOf(row)?.forms && !row.set_aside_time)
        .flatMap(row => {
          const [old, now] = [sentenceOf(row), annotationAfter(sentenceOf(row), [row])];
          const arc = (annotation, at) => `${annotation.heads[at]} ${annotation.labels[at]}`;
          const changed = old.forms.map((_, at) => at).filter(at => arc(old, at) !== arc(now, at));
          return changed.map(at => `${row.sent_id} ${at + 1} ${arc(now, at)}`);
        }),
    );

  for (let step = 0; step < actions; step++) {
    const before = storedChanges();
    await choose(moves)();
    if (isVisible("replace")) press(choose(["Enter", "Enter", "Escape"]));
    const lost = [...before.difference(storedChanges())];
    if (!lost.length || /^(Undid|Redid)/.test(told())) continue;
    if (!told().includes("back, press z")) throw new Error(`Step ${step} lost ${lost}, and said “${told()}”`);
    press("z");
    if (before.symmetricDifference(storedChanges()).size) throw new Error(`Undo did not bring back ${lost}`);
    press("y");
  }
  press("Escape");
  await exportFile();
  byId("state").value = "";
  byId("state").dispatchEvent(new Event("change"));
  return files;
};
