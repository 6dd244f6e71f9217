// The browser side of address.py. It holds no less-than sign, for which Streamlit would drop it.
function (given) {
  const address = (window.wbAddress ??= start());
  Object.assign(address, given, { path: location.pathname });
  address.follow(document.activeElement);
  address.write();

  function start() {
    // Safari refuses more than ten changes a second.
    const PAUSE_MS = 120;
    const self = {
      follow(box) {
        if (!self.typing || box?.dataset?.testid !== "wb-editor") return false;
        self.text = box.value === self.typing.example ? "" : carried(box.value);
        return true;
      },
      write() {
        self.due = Boolean(self.pause);
        if (self.due || location.pathname !== self.path) return;
        const embedding = location.search.slice(1).split("&").filter((part) => /^embed(_options)?=/.test(part));
        const query = [...embedding, self.settings, self.text].filter(Boolean).join("&");
        if (query === location.search.slice(1)) return;
        history.replaceState(history.state, "", self.path + (query && `?${query}`) + location.hash);
        self.pause = setTimeout(() => {
          self.pause = null;
          if (self.due) self.write();
        }, PAUSE_MS);
      },
    };
    // As `carry` does in common.py.
    function carried(text) {
      const fits = self.typing.longest >= text.length && text.trim() && !/[\ufffd\p{Cs}]/u.test(text);
      const escape = (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`;
      const encoded = fits && encodeURIComponent(text).replace(/[!'()*]/g, escape);
      return encoded && self.typing.longest >= encoded.length ? `text=${encoded}` : "kept=text";
    }
    addEventListener("input", ({ target }) => self.follow(target) && self.write(), true);
    // Only another page is a new entry in the history. Streamlit adds one to empty the query too.
    const push = history.pushState.bind(history);
    history.pushState = (state, title, url) => {
      if (new URL(url, location.href).pathname !== location.pathname) push(state, title, url);
    };
    return self;
  }
}
