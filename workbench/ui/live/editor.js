// The browser side of editor.py. draft.py explains revisions, and shortcut.py the two routes.
const RERUN_PATIENCE_MS = 1000;
const LINE_PATIENCE_MS = 5000;
const REDIAL_MS = 10000;

// One socket for the tab. Its replies come in the order of the messages.
function openLine(name) {
  let line = window.wbLine;
  if (!line || (line.readyState === WebSocket.CLOSED && Date.now() > line.dialled + REDIAL_MS)) {
    const address = `${location.host}${location.pathname.replace(/\/$/, "")}/${name}`;
    line = window.wbLine = new WebSocket(`${location.protocol.replace("http", "ws")}//${address}`);
    Object.assign(line, { dialled: Date.now(), askers: [] });
    line.onmessage = ({ data }) => line.askers.shift()(JSON.parse(data));
    line.onclose = () => line.askers.splice(0).forEach((asker) => asker(null));
  }
  return line.readyState === WebSocket.OPEN ? line : null;
}

// One edit is under way at a time, so a slow machine sends several keystrokes together.
class Editor {
  constructor(parent, label) {
    const frame = document.createElement("label");
    frame.className = "wb-editor";
    this.box = Object.assign(document.createElement("textarea"), {
      editor: this,
      rows: 3,
      dir: "auto",
      spellcheck: false,
      autocapitalize: "off",
      placeholder: "Type or paste any text",
      oninput: () => this.route || this.send(),
      // What follows may be a click, and Streamlit must have the text before that.
      onblur: () => (this.route === "line" || this.box.value !== this.sent) && this.rerun(),
    });
    this.box.dataset.testid = "wb-editor";
    this.revision = -1;
    frame.append(label, this.box);
    parent.append(frame);
  }

  update(run, report) {
    Object.assign(this, { run, report });
    if (run.ticket) openLine(run.line);
    if (run.revision > this.revision) {
      this.box.value = run.text;
      Object.assign(this, { revision: run.revision, serial: run.serial, sent: this.box.value });
      this.expect(null);
    } else if (run.revision < this.revision || run.serial < this.serial) {
      // The run drew an older text. A rerun that is on its way will mend that.
      if (this.route !== "rerun") this.send();
    } else if (this.route) {
      // Once the other parts have drawn this run.
      this.expect(this.route, () => this.answered(), 0);
    }
  }

  nextEdit() {
    this.sent = this.box.value;
    return { revision: this.revision, serial: ++this.serial, text: this.sent };
  }

  send() {
    const { ticket, longest } = this.run;
    const line = ticket && this.box.value.length < longest && openLine(this.run.line);
    if (!line) return this.rerun();
    const edit = this.nextEdit();
    this.expect("line", () => this.rerun(), LINE_PATIENCE_MS);
    line.send(JSON.stringify({ ticket, ...edit }));
    line.askers.push((parts) => {
      const latest = edit.revision === this.revision && edit.serial === this.serial;
      if (!latest || this.route !== "line" || !this.box.isConnected) return;
      if (!parts) return this.rerun();
      this.answered();
      window.wbAnswer = { ticket, parts };
      for (const part of document.querySelectorAll("[data-follows]")) part.follow();
    });
  }

  rerun() {
    if (!this.box.isConnected) return;
    this.expect("rerun", () => this.answered(), RERUN_PATIENCE_MS);
    this.report(this.nextEdit());
  }

  expect(route, otherwise, patience) {
    clearTimeout(this.timer);
    this.route = route;
    if (route) this.timer = setTimeout(otherwise, patience);
  }

  answered() {
    this.expect(null);
    if (this.box.value !== this.sent) this.send();
  }
}

export default function ({ parentElement, data, setStateValue }) {
  const run = JSON.parse(new TextDecoder().decode(data));
  const editor = parentElement.querySelector("textarea")?.editor ?? new Editor(parentElement, run.label);
  editor.update(run, (edit) => setStateValue("edit", edit));
}
