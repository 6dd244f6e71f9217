// The browser side of editor.py, which explains the revisions.
const PATIENCE_MS = 1000;

export default function ({ parentElement, data, setStateValue }) {
  const { label, text, revision } = JSON.parse(new TextDecoder().decode(data));
  let box = parentElement.querySelector("textarea");
  // One edit is under way at a time, so a slow machine sends several keystrokes together.
  const report = () => {
    clearTimeout(box.waiting);
    box.waiting = box.value === box.shown ? null : setTimeout(answered, PATIENCE_MS);
    box.sent = box.value;
    setStateValue("edit", { text: box.value, revision: box.revision });
  };
  const catchUp = () => box.value !== box.sent && report();
  const answered = () => {
    clearTimeout(box.waiting);
    box.waiting = null;
    catchUp();
  };

  if (!box) {
    const frame = document.createElement("label");
    frame.className = "wb-editor";
    box = Object.assign(document.createElement("textarea"), {
      value: text,
      revision,
      rows: 3,
      dir: "auto",
      spellcheck: false,
      autocapitalize: "off",
      placeholder: "Type or paste any text",
    });
    box.dataset.testid = "wb-editor";
    box.sent = box.value;
    frame.append(label, box);
    parentElement.append(frame);
  } else if (revision > box.revision) {
    Object.assign(box, { value: text, revision });
    report();
  } else if (box.waiting && text === box.sent) {
    setTimeout(answered);
  }
  box.shown = text;
  box.oninput = () => box.waiting || report();
  // What follows may be a click that leaves the page.
  box.onblur = catchUp;
}
