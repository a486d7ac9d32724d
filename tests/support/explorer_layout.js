// Steps through each design's own stories, and lists each moment at which text is out of sight.
(mustShow) => {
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

  const faults = [];
  for (const design of DESIGNS) {
    for (const story of design.stories) {
      for (let length = 0; length <= story.path.length; length++) {
        go({ ...startOf(design, story), path: story.path.slice(0, length) }, false);
        const hidden = [
          ...all(mustShow).filter(isOffScreen),
          ...all("nav, .summary, .wires, .rules, .outcome, #verdict, #caption").filter(overflows),
          ...all("html").filter((e) => e.scrollWidth > e.clientWidth),
        ];
        const names = hidden.map((e) => e.id || e.className || e.tagName);
        if (names.length) faults.push(`${design.name} ${story.name} ${length}: ${names}`);
      }
    }
  }
  return faults;
}
