// Builds elements. A string only ever becomes a text node or an attribute, so text stays text.
"use strict";

const byId = (id) => document.getElementById(id);

/** `html("p.note", { title }, ...children)`. An attribute or child that is falsy is left out. */
const html = (...given) => element("http://www.w3.org/1999/xhtml", ...given);
const svg = (...given) => element("http://www.w3.org/2000/svg", ...given);

function element(namespace, selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) node.setAttribute(name, value);
  }
  node.classList.add(...classes);
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** `classes({ lit: true, changed: false })` is "lit". */
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

/** The model's sentences put names between backquotes. */
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? html("code", {}, part) : part));
}
