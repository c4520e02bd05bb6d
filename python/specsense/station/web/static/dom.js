// Every element is made here. Strings only ever become text, so no name can be taken for markup.

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== null && value !== undefined && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return made;
}

export const card = (...children) => element("section", { class: "card" }, ...children);
export const row = (...children) => element("div", { class: "row" }, ...children);
export const note = (...children) => element("p", { class: "note" }, ...children);
export const badge = (text, tone = "") => element("span", { class: `badge ${tone}` }, text);
export const labelled = (text, control) => element("label", {}, text, control);

export function button(text, act, attributes = {}) {
  const click = () => made.getAttribute("aria-disabled") !== "true" && act();
  const made = element("button", { type: "button", click, ...attributes }, text);
  return made;
}

// A button that is really disabled would drop the keyboard's focus.
export const enable = (control, isEnabled) => control.setAttribute("aria-disabled", !isEnabled);

// Writing the same text again would have a screen reader say it again, and would drop a selection.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function setMessage(target, text) {
  setText(target, text);
  target.hidden = !text;
}

// `options` holds pairs of a value and its text. An open list closes if its options are replaced.
export function setOptions(select, options, value) {
  const shown = [...select.options].map((each) => [each.value, each.textContent]);
  if (JSON.stringify(shown) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([key, text]) => element("option", { value: key }, text)));
  }
  if (select.value !== value) select.value = value;
}

// Replaces the children only if they differ, and keeps the keyboard's place and what is unfolded.
export function setChildren(target, children) {
  const keyed = (roots) => roots.flatMap((root) => [...root.querySelectorAll("[data-key]")]);
  const old = [...target.children];
  const unfolded = new Set(
    keyed(old)
      .filter((each) => each.parentNode.open)
      .map((each) => each.dataset.key),
  );
  for (const each of keyed(children)) if (unfolded.has(each.dataset.key)) each.parentNode.open = true;
  if (old.length === children.length && children.every((each, index) => each.isEqualNode(old[index]))) return;
  const focused = target.contains(document.activeElement) && document.activeElement.dataset.key;
  target.replaceChildren(...children);
  keyed(children)
    .find((each) => each.dataset.key === focused)
    ?.focus({ preventScroll: true });
}
