// A path played in one design, and how two such runs compare.
"use strict";

const WAIT = "wait"; // stands in a path beside the world's steps, and moves only the budget's clock

const withoutWaits = (path) => path.filter((name) => name !== WAIT);

class Run {
  /** A step that is not possible changes nothing, and its moment is marked as `skipped`. */
  constructor(design, bounds, path) {
    this.design = design;
    this.world = new World(design, bounds);
    this.moments = [];
    this.last = { number: 0, firings: [], breaches: [], after: design.initial, budget: UNSPENT };
    for (const name of path) {
      this.last = name === WAIT ? this.wait() : this.step(name);
      this.moments.push(this.last);
    }
  }

  step(name) {
    const number = this.last.number + 1;
    const moment = this.world.take(name, this.last.after);
    if (!moment) return { ...this.standstill(name), number, skipped: true };
    return { ...moment, number, budget: spend(this.last.budget, moment, this.design.durations) };
  }

  wait() {
    const time = room(this.world, this.last);
    return {
      ...this.standstill(WAIT),
      sentence: `The clock runs on by ${seconds(time)}.`,
      budget: { ...this.last.budget, now: this.last.budget.now + time },
      skipped: time === 0,
    };
  }

  standstill(name) {
    const { number, after, budget } = this.last;
    return { name, number, firings: [], breaches: [], after, budget };
  }

  possible() {
    const wait = this.wait();
    return [...(wait.skipped ? [] : [wait]), ...this.world.possible(this.last.after)];
  }

  /** The first breach of each property, with the number of its step. */
  breaches() {
    const all = this.moments.flatMap((m) => m.breaches.map((b) => ({ ...b, number: m.number })));
    return all.filter((b) => b === all.find((other) => other.property === b.property));
  }

  /** The number of the first step after which this run differs from the intended design's. */
  partsFrom(intended) {
    return this.moments.find((moment, i) => {
      const { skipped, after, breaches } = intended.moments[i];
      // A variable that only this design has counts as a difference once it has been changed.
      const expected = { ...this.design.initial, ...after };
      const alike = same(moment.after, expected) && same(moment.breaches, breaches);
      return moment.name !== WAIT && (skipped || !alike);
    })?.number;
  }
}
