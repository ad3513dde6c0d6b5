// What the page tells the reviewer: a message or a question about the last action, and notices that stay.

// Null, or what happens if the reviewer answers the open question with yes.
let question = null;
// What the page says if the answer is no.
let messageIfNo = "";
// The rows that other audits have left in this browser, and that this review lacks.
let adoptable = [];

// Any message ends the open question, with the answer no.
function tell(message, isWarning = false) {
  question = null;
  $("answers").hidden = true;
  Object.assign($("warning"), {
    textContent: message,
    title: message,
    className: message && isWarning ? "bad" : "",
  });
}

// A message that may take several lines.
function report(parts, isWarning) {
  tell(parts.join(" "), isWarning);
  $("warning").classList.add("report");
}

function ask(message, ifYes, ifNo = "Kept the earlier decision.") {
  report([message], true);
  [question, messageIfNo] = [ifYes, ifNo];
  $("answers").hidden = false;
}

function withdrawQuestion() {
  if (question) tell("");
}

function findOtherAudits() {
  const isKnown = row =>
    isAmong(row, [...rowsOf(sentenceOf(row)), ...conflictsOf(sentenceOf(row)).flatMap(({ rows }) => rows)]);
  adoptable = [...failingUnits(rowsOfOtherAudits(), isKnown)];
}

// Rows that have been applied need nobody's attention, unless they fill the storage.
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
