// @ts-check

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {{ticket: string, expires_in: number, seed: string, difficulty: number, url?: string}} */
const form = JSON.parse(element("challenge").dataset.form || "");
const TRIES = "weir_tries", MAX_TRIES = 3, SAME_VISIT_MS = 15000, MAX_PASSES = 8;

/** @param {string} why */
function halt(why) {
  document.title = element("heading").textContent = "We could not let you through";
  element("status").textContent = why;
  element("progress").hidden = true;
  element("retry").hidden = false;
}

/** @param {string} pair @param {number} seconds */
function setCookie(pair, seconds) {
  document.cookie = `${pair}; Max-Age=${seconds}; Path=/; SameSite=Lax${location.protocol === "https:" ? "; Secure" : ""}`;
}

// How often in a row this page has sent the visitor on and come straight back. It throws if the site may store nothing.
function tries() {
  setCookie("weir_probe=1", 10);
  if (!document.cookie.includes("weir_probe=1")) throw new Error("cookies are off");
  setCookie("weir_probe=", 0);
  const [count, at, page] = JSON.parse(sessionStorage.getItem(TRIES) || "[0, 0]");
  return page === location.pathname + location.search && Date.now() - at < SAME_VISIT_MS ? count : 0;
}

/** @param {number} count */
function noteTry(count) {
  sessionStorage.setItem(TRIES, JSON.stringify([count + 1, Date.now(), location.pathname + location.search]));
}

/** @param {URL} target @param {number} count */
function handOver(target, count) {
  if (target.origin === location.origin && target.pathname === location.pathname) {
    return halt("The check itself is busy. Wait a little, then try again.");
  }
  // With two slashes in front, the path would name another site.
  target.searchParams.set("return", location.pathname.replace(/^\/+/, "/") + location.search + location.hash);
  noteTry(count);
  location.replace(target);
}

/** @param {string} proof @param {number} count */
function carryOn(proof, count) {
  // Browsers list the oldest cookies first.
  const passes = document.cookie.match(/weir_pass_\w+=/g) || [];
  for (const old of passes.slice(0, 1 - MAX_PASSES)) setCookie(old, 0);
  setCookie(form.ticket + proof, form.expires_in);
  element("status").textContent = "Done. Taking you there.";
  noteTry(count);
  location.reload();
}

function start() {
  element("retry").onclick = () => {
    try {
      sessionStorage.removeItem(TRIES);
    } finally {
      location.reload();
    }
  };
  let count = 0;
  try {
    count = tries();
  } catch {
    return halt("This check needs cookies. Allow them for this site, or wait a little, then try again.");
  }
  if (count >= MAX_TRIES) return halt("The check was not accepted. Wait a little, then try again.");
  element("progress").hidden = false;
  element("status").textContent = "This is automatic and usually takes a second.";
  if (form.url) return handOver(new URL(form.url, location.href), count);
  solve(form.seed, form.difficulty, (proof) => carryOn(proof, count));
}

start();
