// @ts-check

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const show = (id, shown = true) => { element(id).hidden = !shown; };
const page = element("main").dataset;

// Counts the wait down in the page's language. The button comes only at the end, since trying early can earn a ban.
/** @param {number} end */
function countDown(end) {
  const left = (end - Date.now()) / 1000;
  if (left <= 0) {
    show("come_back", false);
    if (!page.form) show("retry");
    return show("ready");
  }
  /** @type {[number, Intl.RelativeTimeFormatUnit]} */
  const [size, unit] = left <= 90 ? [1, "second"] : left <= 5400 ? [60, "minute"] : left <= 172800 ? [3600, "hour"] : [86400, "day"];
  element("when").textContent = new Intl.RelativeTimeFormat(document.documentElement.lang).format(Math.ceil(left / size), unit);
  setTimeout(countDown, 1000, end);
}

// A reload posts a form again, from the browser's own copy.
element("retry").onclick = () => location.reload();
element("back").onclick = () => history.back();
show("back", !page.form && history.length > 1);
if (element("when")) countDown(Date.now() + 1000 * Number(element("when").dataset.seconds));
