const all = (selector) => [...document.querySelectorAll(selector)];

// Light up a message's equation, its arrow, its edge and the subtree behind it. Choosing it again puts them out.
function choose(equation) {
  const wasLit = equation.classList.contains("lit");
  all(".lit, .chosen").forEach((element) => element.classList.remove("lit", "chosen"));
  if (wasLit) return;
  const subtree = new Set(JSON.parse(equation.dataset.lights));
  const arrow = all(".message").find((element) => element.dataset.key === equation.id);
  const ends = arrow ? [arrow.dataset.from, arrow.dataset.to] : [];
  equation.classList.add("lit");
  arrow?.classList.add("lit");
  all(".node").forEach((node) => node.classList.toggle("lit", subtree.has(node.dataset.node)));
  for (const edge of all(".edge")) {
    const { from, to } = edge.dataset;
    edge.classList.toggle("lit", subtree.has(from) && subtree.has(to));
    edge.classList.toggle("chosen", ends.includes(from) && ends.includes(to));
  }
}

for (const equation of all("[data-lights]")) {
  equation.addEventListener("click", () => choose(equation));
  equation.addEventListener("keydown", (event) => event.key === "Enter" && choose(equation));
}
for (const arrow of all(".message")) {
  arrow.addEventListener("click", () => {
    const equation = document.getElementById(arrow.dataset.key);
    choose(equation);
    equation.scrollIntoView({ block: "nearest" });
  });
}
