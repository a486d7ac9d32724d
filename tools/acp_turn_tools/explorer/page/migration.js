// A link of format 1 has no `v`. Its path was made in a model whose steps could come in orders
// that this one forbids, so it is turned into a path of this model that tells the same run.
"use strict";

const CHANGES = {
  mapping: "Mapping takes no time, so its steps stand together.",
  request: "An agent withdraws a permission request that it stops waiting for, so the steps that " +
    "send and read the withdrawal are added.",
  decision: "The user's answer to the withdrawn request comes too late to be sent.",
  hurry: "A cancel, an abort or the wall deadline ends a drain that has no trigger. It did " +
    "nothing when the link was made, so it is left out unless it is the last step.",
  gone: "An agent that another has replaced takes no further part, so its step is left out.",
  wall: "In this design a drain that runs out stops the wall timer, so its expiry is left out.",
  slots: "The wires hold more frames than usual, to make room for the withdrawal.",
};
const WIDEST_WIRE = 4; // two frames, and a withdrawal from each of two turns

/** The new path, the wires that it needs, and a sentence on each change that bears on it. */
function migrate(design, path) {
  const usual = new Migration(design, design.settings.slots, path);
  if (!usual.rest.length) return usual;
  const wide = new Migration(design, WIDEST_WIRE, path);
  wide.changes.add(CHANGES.slots);
  return wide.rest.length < usual.rest.length ? wide : usual;
}

class Migration {
  /** `rest` is what is left of the old path, from the first item that cannot be followed. */
  constructor(design, slots, path) {
    Object.assign(this, { slots, run: new Run(design, slots), changes: new Set(), mapped: 0 });
    const stuck = path.findIndex((name, i) => !this.follow(name, i === path.length - 1));
    this.rest = stuck < 0 ? [] : path.slice(stuck);
  }

  follow(name, isLast) {
    if (name === "map" && this.mapped > 0) return this.mapped-- > 0;
    if (name !== "map" && name in this.run.design.steps) this.finishMapping();

    const { after: values } = this.run.last;
    if (name.startsWith("engine_stops:") && values.awaited > 0) {
      if (!values.told_to_stop) this.run.attempt("give_up_request");
      this.changes.add(CHANGES.request);
    }
    if (name === "client_reads" && values.to_client[0]?.kind === "withdrawal") {
      this.run.attempt("client_reads");
    }
    if (this.endsDrain(name)) {
      this.changes.add(CHANGES.hurry);
      if (!isLast) return true;
    }
    return this.run.attempt(name) || this.replace(name, values);
  }

  /** The mapping steps that are taken early are counted, and passed over when they come. */
  finishMapping() {
    // A design file can map without end, so this stops at the longest path.
    while (this.run.moments.length < LONGEST_PATH && this.run.attempt("map")) {
      this.mapped += 1;
      this.changes.add(CHANGES.mapping);
    }
  }

  endsDrain(name) {
    const firings = this.run.world.take(name, this.run.last.after)?.firings ?? [];
    return firings.some(({ event, rule }) => event === "hurry" && rule?.dest);
  }

  /** Whether a change of rule accounts for a step that is not possible. */
  replace(name, values) {
    const because = (change) => Boolean(this.changes.add(change));
    if (name === "decide" && this.changes.has(CHANGES.request)) {
      return this.run.attempt("decide_late") && because(CHANGES.decision);
    }
    if (name === "stranger_cancels" && values.engine === "gone") return because(CHANGES.gone);
    const isWall = ["wall_expires", "leftover_expires:wall"].includes(name);
    return isWall && this.run.design.name === "stale-timer" && because(CHANGES.wall);
  }
}
