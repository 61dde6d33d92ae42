// Where the page is scrolled to after a navigation. The browser cannot restore a position by
// itself, because a view is drawn only once its data has come.

const positions = new Map(); // By the id of an entry in the browser's history.
let entry;
let pendingScroll;

history.scrollRestoration = "manual";

function scrollToTable() {
  const card = document.querySelector("main .pager")?.closest(".card");
  if (card?.getBoundingClientRect().top < 0) card.scrollIntoView();
}

/** Remember the position of the entry that is being left, and decide where the next one starts. */
export function beforeNavigation({ isNewSubject, isNewPage }) {
  if (!pendingScroll) positions.set(entry, scrollY);
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  entry = history.state.entry;
  const position = positions.get(entry) ?? (isNewSubject ? 0 : null);
  if (position !== null) pendingScroll = () => scrollTo(0, position);
  else if (isNewPage) pendingScroll = scrollToTable;
}

export function afterDrawing() {
  pendingScroll?.();
  pendingScroll = null;
}
