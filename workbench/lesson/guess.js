// Guess the split. Python has put each real cut in the page, so this only compares.
const MARKS = { right: ["✓", "a cut you found"], missed: ["!", "a cut you missed"], wrong: ["✕", "not a cut"] };

function scoreOf(verdicts) {
  const [right, missed, wrong] = Object.keys(MARKS).map((kind) => verdicts.filter((each) => each === kind).length);
  const cuts = right + missed;
  if (!cuts) return `No cut falls between these characters${wrong ? " (✕)." : ", so you are right."}`;
  const parts = [`You found ${right} of ${cuts} ${cuts === 1 ? "cut" : "cuts"} (✓)`];
  if (missed) parts.push(`missed ${missed} (!)`);
  if (wrong) parts.push(`put ${wrong} where there is none (✕)`);
  return parts.join(", ") + (missed || wrong ? "." : ". Exactly right.");
}

function startRound(round, changed) {
  const gaps = [...round.querySelectorAll(".wb-guess-gap")];
  const rightward = round.querySelector("[dir]").dir === "rtl" ? -1 : 1;
  const isPressed = (gap) => gap.matches("[aria-pressed=true]");
  // A round that is `given` shows its answer, and scores nobody.
  round.mark = (marked, given = false) => {
    const verdicts = gaps.map((gap) => {
      const real = "cut" in gap.dataset;
      if (!marked) gap.setAttribute("aria-pressed", false);
      const verdict = !marked ? "" : (given ? real : isPressed(gap)) ? (real ? "right" : "wrong") : real ? "missed" : "";
      const [mark, meaning] = MARKS[verdict] ?? [""];
      Object.assign(gap.dataset, { verdict, mark });
      gap.setAttribute("aria-disabled", marked);
      gap.title = meaning ?? "";
      return verdict;
    });
    round.marked = marked;
    round.tried = marked && !given;
    round.exact = round.tried && verdicts.every((each) => !each || each === "right");
    round.querySelector(".wb-guess-said").textContent = given ? "" : marked ? scoreOf(verdicts) : "Mark each cut between the characters.";
    round.querySelector(".wb-guess-why").hidden = !marked;
    changed();
  };
  gaps.forEach((gap, place) => {
    gap.tabIndex = place ? -1 : 0;
    gap.onfocus = () => gaps.forEach((each) => (each.tabIndex = each === gap ? 0 : -1));
    gap.onclick = () => round.marked || gap.setAttribute("aria-pressed", !isPressed(gap));
    gap.onkeydown = (event) => {
      const next = { ArrowLeft: place - rightward, ArrowRight: place + rightward, Home: 0, End: gaps.length - 1 }[event.key];
      if (next !== undefined) gaps[next]?.focus();
      else if (event.key === "Enter") round.mark(true);
      else return;
      event.preventDefault();
      event.stopPropagation();
    };
  });
}

function startGuesses(within) {
  for (const board of within.querySelectorAll(".wb-guess")) {
    const rounds = [...board.querySelectorAll(".wb-guess-round")];
    const [reveal, next, score] = board.querySelector(".wb-guess-controls").children;
    let at = 0;
    const show = () => {
      rounds.forEach((round, place) => (round.hidden = place !== at));
      reveal.textContent = rounds[at].marked ? "Try again" : "Reveal the cuts";
      const [tried, exact] = ["tried", "exact"].map((state) => rounds.filter((round) => round[state]).length);
      score.textContent = `Word ${at + 1} of ${rounds.length}${tried ? `. Exactly right: ${exact} of ${tried}` : ""}`;
    };
    rounds.forEach((round) => startRound(round, show));
    next.hidden = rounds.length < 2;
    next.onclick = () => show((at = (at + 1) % rounds.length));
    reveal.onclick = () => rounds[at].mark(!rounds[at].marked);
    board.reveal = () => rounds.forEach((round) => round.marked || round.mark(true, true));
    board.reset = () => rounds.forEach((round) => round.mark(false));
    board.reset();
  }
}
