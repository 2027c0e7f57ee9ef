"use strict";
// A served page can be read and used without this script. It adds live progress, keys, and the filter of a saved file.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const isTyping = () => document.activeElement.matches("input, select");

// The server has escaped what it sends, and answers 204 once the review has ended.
async function follow(live) {
  const stale = document.getElementById("stale");
  for (;;) {
    await pause(1000);
    if (document.hidden) continue;
    const reply = await fetch(live.dataset.source, { redirect: "error" }).catch(() => null);
    stale.hidden = reply?.status === 200;
    if (reply?.status === 204) return isTyping() || location.reload();
    if (reply?.ok) live.innerHTML = await reply.text().catch(() => live.innerHTML);
  }
}

async function refresh(list) {
  while (list.hasAttribute("data-refresh")) {
    await pause(3000);
    if (document.hidden || list.contains(document.activeElement)) continue;
    const page = await fetch(location.href).then((reply) => reply.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(page.slice(page.indexOf("<main")), "text/html").querySelector(".reviews");
    if (!fresh) continue;
    list.replaceWith(fresh);
    list = fresh;
  }
}

function filterInPlace(form) {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  const findings = all(".finding");
  for (const finding of findings) {
    const facets = new URLSearchParams(finding.dataset.facets);
    finding.hidden = !chosen.every(([name, value]) => facets.getAll(name).includes(value));
  }
  const isEmpty = (group) => chosen.length > 0 && !group.querySelector(".finding:not([hidden])");
  for (const group of all(".cohort, .folded")) group.hidden = isEmpty(group);
  for (const fold of all(".folded")) fold.open = chosen.length > 0;
  const output = form.querySelector("output");
  const matching = findings.filter((finding) => !finding.hidden).length.toLocaleString("en");
  output.value = chosen.length ? `${matching} of ${output.defaultValue}` : output.defaultValue;
}

function step(by) {
  const findings = all(".finding").filter((finding) => !finding.closest("[hidden], details:not([open])"));
  const at = findings.indexOf(document.activeElement.closest(".finding"));
  const next = findings[at < 0 ? 0 : at + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView();
}

document.addEventListener("keydown", (event) => {
  const question = document.activeElement.closest(".asks[open]");
  if (event.key === "Escape" && question) {
    question.open = false;
    question.querySelector("summary").focus();
  } else if (!isTyping() && !event.ctrlKey && !event.metaKey && !event.altKey && ["j", "k"].includes(event.key)) {
    step(event.key === "j" ? 1 : -1);
  }
});
document.addEventListener("toggle", ({ target }) => target.matches(".asks[open]") && target.querySelector("[name=reason]").focus(), true);

all("#live").forEach(follow);
all(".reviews").forEach(refresh);
for (const form of all("#list:not([action])")) {
  form.addEventListener("change", () => filterInPlace(form));
  addEventListener("hashchange", () => {
    const finding = document.querySelector(".finding:target");
    if (finding?.hidden) {
      form.reset();
      filterInPlace(form);
    }
    finding?.closest(".folded")?.setAttribute("open", "");
    finding?.scrollIntoView();
  });
}
