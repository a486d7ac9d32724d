// Steps through each design's own stories, and lists each moment at which text is out of sight.
(mustShow) => {
  const byId = (id) => document.getElementById(id);
  const floor = () => {
    const buttons = byId("buttons");
    const isFixed = getComputedStyle(buttons).position === "fixed";
    return isFixed ? buttons.getBoundingClientRect().top : innerHeight;
  };
  const isOffScreen = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top < 0 || bottom > floor() + 1;
  };
  const overflows = (e) => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const choose = (id, value) => {
    byId(id).value = value;
    byId(id).dispatchEvent(new Event("change"));
  };

  // Firefox runs this where the page's own names cannot be seen.
  const { designs } = JSON.parse(byId("model").textContent);
  const named = (list, name) => list.find((each) => each.name === name);
  const [faults, seen] = [[], new Set()];
  for (const { value: design } of all("#design option")) {
    choose("design", design);
    for (const { value: story } of all("#story > option").slice(1)) {
      choose("story", story);
      // Stories begin alike, so each is joined where it leaves those that have been seen.
      const { path } = named(named(designs, design).stories, story);
      const starts = path.map((_, i) => `${design} ${path.slice(0, i)}`);
      const first = Math.max(0, starts.findLastIndex((start) => seen.has(start)));
      for (const start of starts) seen.add(start);
      history.replaceState(null, "", `${location.hash}&path=${path.slice(0, first)}`);
      dispatchEvent(new Event("popstate"));
      for (let step = first; ; step++) {
        const hidden = [
          ...all(mustShow).filter(isOffScreen),
          ...all("nav, .summary, .wires, .rules, .outcome, #verdict, #caption").filter(overflows),
          ...all("html").filter((e) => e.scrollWidth > e.clientWidth),
        ];
        const names = hidden.map((e) => e.id || e.className || e.tagName);
        if (names.length) faults.push(`${design} ${story} ${step}: ${names}`);
        if (byId("next").ariaDisabled === "true") break;
        byId("next").click();
      }
    }
  }
  return faults;
}
