// What the theme leaves out for readers with a keyboard, a screen reader or a phone.
{
  const { document } = globalThis;
  // As in text/js/messages.js, which a classic script cannot import.
  const say = (message, slots) =>
    (globalThis.t2lMessages?.get(message) ?? message).replace(
      /\{(\w+)\}/g,
      (_, name) => slots[name],
    );

  // Whatever scrolls sideways inside the page can be reached, and so scrolled, by keyboard.
  const markScrollers = () => {
    const boxes = "pre, .t2l-output, .output, div.math, .pst-scrollable-table-container";
    for (const box of document.querySelectorAll(`article :is(${boxes})`)) {
      if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
    }
  };
  for (const event of ["load", "resize", "toggle"]) {
    globalThis.addEventListener(event, markScrollers, { capture: true });
  }
  globalThis.addEventListener(
    "load",
    () => globalThis.MathJax?.startup?.promise.then(markScrollers),
  );

  // An icon is a letter of a private font, which a screen reader would take for a button's name.
  for (const icon of document.querySelectorAll(".fas, .fa-solid")) {
    if (icon.title) icon.role = "img";
    else icon.ariaHidden = "true";
  }

  for (const arrow of document.querySelectorAll("li.has-children > details > summary")) {
    const chapter = arrow.closest("li").querySelector("a").textContent;
    arrow.ariaLabel = say("Exercises of {chapter}", { chapter });
  }

  // A link to a section loads no new page, so the theme would leave its drawer open over it.
  for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", ({ target }) => {
      if (target.closest("a[href]")) drawer.close();
    });
  }

  // On a phone, site.css stacks the cells of a table of prose. Each then needs its column's name.
  for (const table of document.querySelectorAll("article table.table")) {
    const names = [...table.querySelectorAll("thead th")].map((th) => th.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td")) {
      if (names[cell.cellIndex]) cell.dataset.column = names[cell.cellIndex];
    }
  }

  // In a table of numbers, which scrolls instead, a cell of many words keeps a readable width.
  // Chinese has no spaces, and a word for about every two characters.
  const WORD = /\p{Script=Han}{1,2}|[^\s\p{Script=Han}]+/gu;
  for (const cell of document.querySelectorAll(".t2l-output td")) {
    cell.classList.toggle("t2l-wordy", cell.textContent.match(WORD)?.length > 3);
  }
}
