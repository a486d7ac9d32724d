// `node mutants.mjs FILE` prints, as JSON, each mutant of the file, and the file with probes in it.
// The faults are those of ../mutants.py. A mutant's `probe` is what a test must set off to notice it.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parse } from "../../peers/node_modules/acorn/dist/acorn.mjs";

const SWAPS = {
  "===": ["!=="], "!==": ["==="], "==": ["!="], "!=": ["=="], "&&": ["||"], "||": ["&&"], "??": ["&&"],
  "<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"],
  "+": ["-"], "-": ["+"], "*": ["/"], "/": ["*"], "+=": ["-="], "-=": ["+="], "++": ["--"], "--": ["++"],
};
const OPPOSITES = { "Math.min": "Math.max", "Math.max": "Math.min" };
const DROPPED = /^(Expression|Return|Throw|Break|Continue)Statement$/;
const HAS_EFFECT = /^(Call|New|Assignment|Update|Await)Expression$/;

const file = basename(process.argv[2]), source = readFileSync(process.argv[2], "utf8");
const text = (node) => source.slice(node.start, node.end);
const brief = (code) => code.replace(/\s+/g, " ").replace(/^(.{70}).{4,}$/, "$1...");
const children = (node) => Object.values(node).flat().filter((child) => typeof child?.type === "string");
const isPure = (node) => !HAS_EFFECT.test(node.type) && children(node).every(isPure);
const probed = new Set(), seen = new Map(), mutants = [], insertions = [];

// The probe at this node. With `value`, only when the node had that truth value.
function probe(node, value) {
  probed.add(node);
  return `${file}:${node.start}-${node.end}${value === undefined || !isPure(node) ? "" : `=${value}`}`;
}

// Each is the new code, and the probe. Parentheses keep the meaning of the code around it.
function* variants(node, parent) {
  const { type, operator, left, right, argument, value } = node;
  if (parent.test === node) for (const forced of [true, false]) yield [`${forced}`, probe(node, !forced)];
  if (DROPPED.test(type)) yield [";", probe(node)];
  for (const other of SWAPS[operator] ?? []) {
    if (type === "UpdateExpression") yield [text(node).replace(operator, other), probe(node)];
    else if (left) yield [`(${text(left)}) ${other} (${text(right)})`, probe(node), `\`${operator}\` to \`${other}\` in`];
  }
  if (type === "LogicalExpression") {
    yield [text(left), probe(right), "only the left of"];
    yield [text(right), probe(left, { "&&": false, "||": true }[operator]), "only the right of"];
  }
  if (operator === "!") yield [text(argument), probe(node), "no `!` in"];
  if (type === "CallExpression" && Object.hasOwn(OPPOSITES, text(node.callee))) {
    const other = OPPOSITES[text(node.callee)];
    yield [text(node).replace(text(node.callee), other), probe(node), `\`${other}\` in`];
  }
  if (type === "Literal") {
    const at = () => probe(parent.key === node ? parent.value : node);
    if (typeof value === "boolean") yield [`${!value}`, at()];
    if (typeof value === "number") yield [`${value + 1}`, at()];
    // A name, and not a sentence.
    if (typeof value === "string" && value && !value.includes(" ")) yield [JSON.stringify(`not_${value}`), at()];
  }
}

function mutate(node, parent, place, isInFunction) {
  if (node.type === "ImportDeclaration") return;
  for (const [code, at, how] of variants(node, parent)) {
    const before = `\`${brief(text(node))}\``;
    const change = code === ";" ? `drop ${before}` : how ? `${how} ${before}` : `${before} to \`${brief(code)}\``;
    const name = `${file} ${place.join(".")}: ${change}`;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const isBare = code === ";" || node.type === "Literal";
    mutants.push({
      name: seen.get(name) > 1 ? `${name} (${seen.get(name)})` : name,
      file, line: node.loc.start.line,
      probe: isInFunction ? at : null, // The rest runs once, as the file loads.
      source: source.slice(0, node.start) + (isBare ? code : `(${code})`) + source.slice(node.end),
    });
  }
  const isNamed = !isInFunction && /Declarat|Definition/.test(node.type) && (node.id ?? node.key);
  const inner = isNamed ? [...place, text(node.id ?? node.key)] : place;
  for (const child of new Set(children(node))) mutate(child, node, inner, isInFunction || /Function/.test(node.type));
}

function insertProbes(node) {
  const call = `probe("${file}:${node.start}-${node.end}"`;
  const [open, close] = DROPPED.test(node.type) ? [`{${call});`, "}"] : [` ${call},(`, "))"];
  if (probed.has(node)) insertions.push([node.start, open]);
  new Set(children(node)).forEach(insertProbes);
  if (probed.has(node)) insertions.push([node.end, close]);
}

const tree = parse(source, { ecmaVersion: "latest", sourceType: "module", locations: true });
mutate(tree, {}, [], false);
for (const mutant of mutants) parse(mutant.source, { ecmaVersion: "latest", sourceType: "module" }); // A syntax error would pass for a kill.
insertProbes(tree);
const pieces = source.split("");
for (const [at, code] of insertions.reverse()) pieces[at] = code + (pieces[at] ?? "");
console.log(JSON.stringify({ mutants, probed: pieces.join("") }));
