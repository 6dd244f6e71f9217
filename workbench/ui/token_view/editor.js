// The browser side of editor.py, which explains the revisions.
export default function ({ parentElement, data, setStateValue }) {
  const { label, text, revision } = JSON.parse(new TextDecoder().decode(data));
  let box = parentElement.querySelector("textarea");
  const report = () => setStateValue("edit", { text: box.value, revision: box.revision });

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
    frame.append(label, box);
    parentElement.append(frame);
  } else if (revision > box.revision) {
    Object.assign(box, { value: text, revision });
    report();
  }
  box.oninput = report;
}
