// Messages and questions about the reviewer's last action, and the notices that stay on the page.

// The function to call if the reviewer answers the open question with yes, or null if no question is open.
let question = null;
// The message to show if the reviewer answers no.
let messageIfNo = "";
// The decision rows that other audits left in this browser, and that this review lacks.
let adoptable = [];

// Shows a one-line message. Any open question is closed, as if it was answered with no.
function showMessage(message, isWarning = false) {
  question = null;
  $("answers").hidden = true;
  Object.assign($("warning"), {
    textContent: message,
    title: message,
    className: message && isWarning ? "bad" : "",
  });
}

// Shows a message that may take several lines.
function showReport(parts, isWarning) {
  showMessage(parts.join(" "), isWarning);
  $("warning").classList.add("report");
}

// Shows a yes-or-no question, and calls `ifYes` if the reviewer confirms.
function ask(message, ifYes, ifNo = "Kept the earlier decision.") {
  showReport([message], true);
  [question, messageIfNo] = [ifYes, ifNo];
  $("answers").hidden = false;
}

function withdrawQuestion() {
  if (question) showMessage("");
}

function findOtherAudits() {
  const isKnown = row =>
    isAmong(row, [...rowsOf(sentenceOf(row)), ...conflictsOf(sentenceOf(row)).flatMap(({ rows }) => rows)]);
  adoptable = [...failingUnits(rowsOfOtherAudits(), isKnown)];
}

// Returns the set-aside rows to mention. Rows that were already applied are omitted, unless the storage is
// full.
const setAsideInView = () => (isStored ? unsettledRows(review) : setAsideRows(review));

function drawNotice(id, count, text) {
  $(id).hidden = !count;
  $(id).firstElementChild.textContent = text;
}

function drawNotices() {
  $("unstored").hidden = isStored;
  const conflicts = openConflicts().length;
  drawNotice(
    "conflicts",
    conflicts,
    `${counted(conflicts, "conflict")} to settle. Until then, yours are exported.`,
  );
  const setAside = setAsideInView().length;
  const reason = "made on another state of the files, and perhaps applied since";
  drawNotice("set-aside", setAside, `The export leaves out ${counted(setAside, "decision")} ${reason}.`);
  const fitting = `${counted(adoptable.length, "decision")} that would fit here`;
  drawNotice("other-audits", adoptable.length, `An audit of other sentences has left ${fitting}.`);
}
