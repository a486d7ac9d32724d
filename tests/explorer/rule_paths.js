// A short path to nearly every rule of the intended design. The search goes on only from a state that
// shows something new: a value that a variable has not had in this turn and state of the client.
() => {
  const world = new World(DESIGNS[0]);
  const [paths, seen] = [{}, new Set()];
  const todo = [[world.design.initial, []]];
  for (const [values, path] of todo) {
    for (const { name, firings, after } of world.possible(values)) {
      for (const { rule } of firings) paths[rule.id] ??= [...path, name];
      const known = seen.size;
      const place = `${after.turn} ${after["client.state"]} ${after["client.prompt"]}`;
      for (const key in after) {
        if (after[key] !== values[key] || key.startsWith("client.")) {
          seen.add(`${place} ${key} ${JSON.stringify(after[key])}`);
        }
      }
      if (seen.size > known) todo.push([after, [...path, name]]);
    }
  }
  return Object.values(paths);
}
