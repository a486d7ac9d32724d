// Random paths of a design. The page makes them, since it is far quicker at that than Python.
// They prefer what they have seldom seen. Every other one is calm, or few would reach an answer.
([name, seed, count, length]) => {
  const world = new World(named(DESIGNS, name));
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const firedBy = ({ firings }) => firings.map(({ rule }) => rule?.id);
  const kindOf = (moment) => `${moment.step.procedure} ${firedBy(moment)}`;
  const upsets = ({ unusual, actor, arguments: given }) =>
    unusual || ["clock", "user", "link"].includes(actor) || given.includes("failed");
  const seen = {};

  function walk(calm) {
    const path = [];
    let values = world.design.initial;
    while (path.length < length) {
      const moments = world.possible(values);
      if (!moments.length) break;
      const waits = moments.map((moment) => {
        const delay = (1 + (seen[kindOf(moment)] ?? 0)) * (calm && upsets(moment.step) ? 50 : 1);
        return -Math.log(random()) * delay;
      });
      const chosen = moments[waits.indexOf(Math.min(...waits))];
      seen[kindOf(chosen)] = (seen[kindOf(chosen)] ?? 0) + 1;
      path.push(chosen.name);
      values = chosen.after;
    }
    return path;
  }
  return Array.from({ length: count }, (_, i) => walk(i % 2));
}
