// The browser side of guess.py. A cut is named by the number of characters before it.
const MARKS = { right: ["✓", "a cut you found"], missed: ["!", "a cut you missed"], wrong: ["✕", "not a cut"] };

function make(tag, variant, text = "") {
  return Object.assign(document.createElement(tag), { className: `wb-guess-${variant}`, textContent: text });
}

function build(characters, rightToLeft) {
  const root = Object.assign(document.createElement("div"), { className: "wb-guess" });
  root.dataset.testid = "wb-guess";
  const word = make("div", "word");
  word.dir = rightToLeft ? "rtl" : "ltr";
  word.style.setProperty("--places", characters.join("").length + characters.length / 2);
  const rightward = rightToLeft ? -1 : 1;
  word.setAttribute("role", "group");
  word.setAttribute("aria-label", `Where is ${characters.join("")} cut?`);
  root.gaps = characters.slice(1).map(() => make("button", "gap"));
  characters.forEach((character, place) => word.append(make("span", "letter", character), root.gaps[place] ?? ""));
  root.gaps.forEach((gap, place) => {
    gap.tabIndex = place ? -1 : 0;
    gap.setAttribute("aria-pressed", false);
    gap.onfocus = () => root.gaps.forEach((each) => (each.tabIndex = each === gap ? 0 : -1));
    gap.onclick = () => root.verdicts || gap.setAttribute("aria-pressed", gap.ariaPressed !== "true");
    gap.onkeydown = (event) => {
      const next = { ArrowLeft: place - rightward, ArrowRight: place + rightward, Home: 0, End: root.gaps.length - 1 }[event.key];
      if (next !== undefined) root.gaps[next]?.focus();
      else if (event.key === "Enter") root.reveal.click();
      else return;
      event.preventDefault();
      event.stopPropagation();
    };
  });
  root.reveal = make("button", "reveal", "Reveal the cuts");
  root.said = make("div", "said");
  root.said.setAttribute("aria-live", "polite");
  root.append(word, root.said, root.reveal);
  return root;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const { word, characters, rightToLeft, verdicts, said } = JSON.parse(new TextDecoder().decode(data));
  let root = parentElement.querySelector(".wb-guess");
  if (root?.word !== word || (root.verdicts && !verdicts)) {
    root?.remove();
    parentElement.append((root = Object.assign(build(characters, rightToLeft), { word })));
  }
  root.verdicts = verdicts;
  root.said.textContent = said;
  root.reveal.hidden = Boolean(verdicts);
  root.gaps.forEach((gap, place) => {
    const verdict = verdicts?.[place + 1];
    const [mark, meaning] = MARKS[verdict] ?? [];
    Object.assign(gap.dataset, { verdict: verdict ?? "", mark: mark ?? "" });
    gap.setAttribute("aria-disabled", Boolean(verdicts));
    gap.setAttribute("aria-label", `Cut after ${characters.slice(0, place + 1).join("")}${meaning ? `: ${meaning}` : ""}`);
  });
  root.reveal.onclick = () => {
    const cuts = root.gaps.flatMap((gap, place) => (gap.ariaPressed === "true" ? [place + 1] : []));
    if (!root.verdicts) setTriggerValue("guess", { word, cuts });
  };
}
