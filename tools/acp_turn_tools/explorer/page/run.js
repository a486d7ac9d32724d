// A path played in one design, and how two such runs compare.
"use strict";

const WAIT = "wait"; // stands in a path beside the world's steps, and moves only the budget's clock
const TIME_PASSES = "time_passes";
const LONGEST_PATH = 1000;

const withoutWaits = (path) => path.filter((name) => name !== WAIT);

class Run {
  /** A step that is not possible changes nothing, and its moment is marked as `skipped`. */
  constructor(design, slots, path = []) {
    this.design = design;
    this.world = new World(design, slots);
    this.moments = [];
    this.last = { number: 0, firings: [], breaches: [], after: design.initial, budget: UNSPENT };
    for (const name of path) this.append(this.momentOf(name));
  }

  /** Take the step only if it is possible, and say whether it was. */
  attempt(name) {
    const moment = this.momentOf(name);
    if (!moment.skipped) this.append(moment);
    return !moment.skipped;
  }

  append(moment) {
    this.moments.push((this.last = moment));
  }

  momentOf(name) {
    return name === WAIT ? this.wait() : this.step(name);
  }

  step(name) {
    const number = this.last.number + 1;
    const moment = this.world.take(name, this.last.after);
    if (!moment) return { ...this.standstill(name), number, skipped: true };
    return { ...moment, number, budget: spend(this.last.budget, moment, this.design.settings) };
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

  /**
   * The model lets a restarted timer expire only after a step of its own, TIME_PASSES. The learner
   * is offered the expiry, which takes both. The bare step is offered only if it is `wanted`.
   */
  possible(wanted) {
    const wait = this.wait();
    const now = this.world.possible(this.last.after);
    const passed = named(now, TIME_PASSES);
    const later = (passed ? this.world.possible(passed.after) : [])
      .filter(({ name }) => !named(now, name))
      .map((moment) => ({ ...moment, name: `${TIME_PASSES},${moment.name}` }));
    const offered = now.filter((moment) => moment !== passed || wanted === TIME_PASSES);
    return [...(wait.skipped ? [] : [wait]), ...offered, ...later];
  }

  /** The first breach of each property, with the number of its step. */
  breaches() {
    const all = this.moments.flatMap((m) => m.breaches.map((b) => ({ ...b, number: m.number })));
    return all.filter((b) => b === all.find((other) => other.property === b.property));
  }

  /** The number of the first step after which this run differs from the one beside it. */
  partsFrom(beside) {
    // A variable that this design adds to a table counts, once it has been changed. One that it
    // adds to the world may be only a note for a property.
    const compared = Object.keys(this.design.initial)
      .filter((key) => key.includes(".") || key in beside.design.initial);
    return this.moments.find((moment, i) => {
      const { skipped, after, breaches } = beside.moments[i];
      const expected = { ...this.design.initial, ...after };
      const alike = same(moment.breaches, breaches) &&
        compared.every((key) => same(moment.after[key], expected[key]));
      return moment.name !== WAIT && (skipped || !alike);
    })?.number;
  }
}
