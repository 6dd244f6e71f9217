// For the parts of a page that a shortcut redraws. An answer holds only for the run that it is to.
function follow(node, data, draw) {
  node.follow = () => {
    const answer = window.wbAnswer;
    draw(data.ticket && answer?.ticket === data.ticket ? answer.parts[data.part] : data);
  };
  node.toggleAttribute("data-follows", Boolean(data.ticket));
  node.follow();
}
