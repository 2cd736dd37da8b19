// @ts-check

/** @type {{ticket: string, expires_in: number, seed: string, difficulty: number, url?: string}} */
const form = JSON.parse(page.form || "");
const check = form.url && new URL(form.url, location.href);
const here = location.pathname + location.search;
const TRIES = "weir_tries", MAX_TRIES = 3, MAX_PASSES = 8, LINGER_MS = 2000;

/** @param {string} why */
function halt(why) {
  document.title = element("title").textContent = element("refused_title").textContent || "";
  for (const id of [why, "stopped", "retry"]) show(id);
  for (const id of ["progress", "checking"]) show(id, false);
}

/** @param {string} pair @param {number} seconds */
function setCookie(pair, seconds) {
  // A form that another site posts, or a frame in one, brings no cookie that is Lax. None needs https.
  document.cookie = `${pair}; Max-Age=${seconds}; Path=/; SameSite=${location.protocol === "https:" ? "None; Secure" : "Lax"}`;
}

function cameFromCheck() {
  if (!check || !document.referrer) return false;
  const from = new URL(document.referrer);
  // A referrer on another origin has no path.
  return from.origin === check.origin && (from.origin !== location.origin || from.pathname === check.pathname);
}

// How often in a row this page has sent the visitor on and come straight back. It throws if the site may store nothing.
function tries() {
  setCookie("weir_probe=1", 10);
  if (!document.cookie.includes("weir_probe=1")) throw new Error("cookies are off");
  setCookie("weir_probe=", 0);
  const [count, hiddenAt, last] = JSON.parse(sessionStorage.getItem(TRIES) || "[0, 0]");
  sessionStorage.removeItem(TRIES);
  // If this load began before the last challenge was gone, no page came between them, however slow the network.
  return last === here && (Date.now() - performance.now() <= hiddenAt || cameFromCheck()) ? count : 0;
}

/** @param {number} count */
function noteTry(count) {
  onpagehide = () => sessionStorage.setItem(TRIES, JSON.stringify([count + 1, Date.now(), here]));
}

/** @param {URL} target @param {number} count */
function handOver(target, count) {
  noteTry(count);
  // With two slashes in front, the path would name another site.
  target.searchParams.set("return", here.replace(/^\/+/, "/") + location.hash);
  location.replace(target);
}

function repeatRequest() {
  if ("posted" in page || !location.hash) return location.reload();
  // A reload would keep this page's scroll position, and going to the same address would only scroll.
  const address = location.href, elsewhere = new URL(address);
  elsewhere.search += "&";
  history.replaceState(null, "", elsewhere);
  location.replace(address);
  history.replaceState(null, "", address);
}

/** @param {string} proof @param {number} count */
function carryOn(proof, count) {
  noteTry(count);
  // Browsers list the oldest cookies first.
  const passes = document.cookie.match(/weir_pass_\w+=/g) || [];
  for (const old of passes.slice(0, 1 - MAX_PASSES)) setCookie(old, 0);
  setCookie(form.ticket + proof, form.expires_in);
  for (const id of ["progress", "checking"]) show(id, false);
  show("done");
  show("resend", "posted" in page);
  // The page stays if the answer is a download, or if the visitor declines to send a form again.
  setTimeout(() => {
    show("download");
    show("back", history.length > 1);
  }, LINGER_MS);
  // The browser's question stops the page, so it is drawn first.
  setTimeout(repeatRequest, "posted" in page ? 50 : 0);
}

function start() {
  show("stopped", false);
  if (check && "posted" in page) return show("retry");
  let count = 0;
  try {
    count = tries();
  } catch {
    return halt("no_cookies");
  }
  if (count >= MAX_TRIES) return halt("not_accepted");
  if (check && check.origin === location.origin && check.pathname === location.pathname) return halt("check_busy");
  show("progress");
  show("checking");
  if (check) handOver(check, count);
  else solve(form.seed, form.difficulty, (proof) => carryOn(proof, count));
}

start();
