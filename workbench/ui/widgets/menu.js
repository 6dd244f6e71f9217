// On a narrow screen the pages are in a menu that covers the page. Streamlit closes it only if the
// browser's name is a phone's.
function closeMenu({ target }) {
  if (!target.closest?.('[data-testid="stSidebarNavLink"]')) return;
  const open = '[data-testid="stSidebar"][aria-expanded="true"] [data-testid="stSidebarCollapseButton"] button';
  setTimeout(() => document.querySelector(open)?.click(), 50);
}

export default function () {
  if (!window.wbMenu) addEventListener("click", (window.wbMenu = closeMenu), true);
}
