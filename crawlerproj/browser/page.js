// Runs in every frame before the page's own scripts. tab.py calls what it leaves in `__crawlerproj`.
(() => {
  // A page may use these names for something else.
  const { setTimeout, setInterval, clearTimeout, requestAnimationFrame, requestIdleCallback, scroll, Promise } = window;
  const now = performance.now.bind(performance);
  const refused = new Set();

  for (const name of ["alert", "confirm", "prompt", "print"]) window[name] = () => void refused.add("a dialog");
  window.open = () => (refused.add("a window"), null);
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "SharedWorker"]) delete window[name];
  if (window !== top || location.protocol === "about:") return;

  // Once it is read, the page is stopped. It stays in its tab until the next comes, and is not told of that.
  let isStopped = false;
  const hide = (event) => isStopped && event.stopImmediatePropagation();
  for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange"]) window.addEventListener(type, hide, true);

  // Nothing shows of the tab's earlier pages, the last of which could write until now.
  localStorage.clear();
  sessionStorage.clear();
  window.name = "";
  history.back = history.forward = history.go = () => {};
  Object.defineProperty(history, "length", { value: 1 });
  const replaceState = history.replaceState.bind(history);

  // The page stays, and where it wanted to go is noted.
  let destination = null;
  navigation.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return hide(event);
    event.preventDefault();
    const isVisit = /push|replace/.test(event.navigationType) && !event.formData && event.downloadRequest === null;
    const { url } = event.destination;
    // A refresh is a link, as it is with no browser.
    const isRefresh = document.querySelector("meta[http-equiv=refresh i][content*=url i]");
    if (isVisit && !isRefresh && /^https?:/.test(url) && url !== location.href) destination ??= url;
  });

  // When each timer is due.
  const timers = new Map();
  const tracked = (start, repeats) => (callback, delay, ...rest) => {
    const due = () => now() + (Number(delay) || 0);
    const run = () => {
      if (isStopped) return clearTimeout(id);
      repeats ? timers.set(id, due()) : timers.delete(id);
      typeof callback === "function" ? callback.apply(window, rest) : (0, eval)(callback);
    };
    const id = start(run, delay);
    timers.set(id, due());
    return id;
  };
  window.setTimeout = tracked(setTimeout, false);
  window.setInterval = tracked(setInterval, true);
  window.clearTimeout = window.clearInterval = (id) => (timers.delete(id), clearTimeout(id));

  // What waits to be scrolled into view.
  const observed = new Set();
  const { observe } = IntersectionObserver.prototype;
  IntersectionObserver.prototype.observe = function (element) {
    observed.add(element);
    return observe.call(this, element);
  };
  let watchesScrolling = false;
  let wasScrolled = false;
  const { addEventListener } = EventTarget.prototype;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    watchesScrolling ||= type === "scroll" && [undefined, window, document].includes(this);
    return addEventListener.call(this, type, ...rest);
  };

  let hasWorker = false;
  window.Worker = new Proxy(Worker, { construct: (...how) => ((hasWorker = true), Reflect.construct(...how)) });

  const MAX_STOPS = 30;
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const rootsIn = (root) => [
    root,
    ...[...root.querySelectorAll("*")].flatMap((element) => (element.shadowRoot ? rootsIn(element.shadowRoot) : [])),
  ];
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

  const crawlerproj = {
    async look(pause, selector) {
      await new Promise((done) => setTimeout(done, pause));
      await new Promise((done) => requestIdleCallback(done, { timeout: pause }));
      const roots = rootsIn(document);
      const sizeOf = (root) => root.querySelectorAll("*").length + ((root.body ?? root).textContent?.length ?? 0);
      return {
        url: location.href,
        destination,
        was_scrolled: wasScrolled,
        size: sum(roots.map(sizeOf)),
        is_loaded: document.readyState === "complete",
        is_found: !selector || roots.some((root) => root.querySelector(selector)),
        // Some work gives no sign until it is done: a worker's, or that on a page which is still empty.
        may_be_busy: hasWorker || !roots.some((root) => root.querySelector("a[href]")),
        next_timer: timers.size ? ([...timers.values()].reduce((a, b) => Math.min(a, b)) - now()) / 1000 : null,
      };
    },

    // Tells whether anything could notice.
    async scroll() {
      if (!(observed.size || watchesScrolling || window.onscroll || document.onscroll)) return false;
      wasScrolled = true;
      const scrollTo = (top) => (scroll({ top, behavior: "instant" }), frame());
      // An observer is told only of a change, and the end of a list may still be in view.
      if (scrollY) await scrollTo(0);
      let stops = 0;
      for (const element of observed) {
        const { top, bottom } = element.getBoundingClientRect();
        if ((top >= innerHeight || bottom < 0) && stops++ < MAX_STOPS) {
          element.scrollIntoView({ behavior: "instant" });
          await frame();
        }
      }
      const hidden = document.documentElement.scrollHeight - innerHeight - scrollY;
      if (hidden > 0) await scrollTo(document.documentElement.scrollHeight);
      return stops > 0 || scrollY > 0;
    },

    read(limit) {
      const [, ...shadowRoots] = rootsIn(document);
      if (document.characterSet !== "UTF-8") {
        // A query is escaped in the page's encoding, which the markup is about to lose.
        for (const link of document.querySelectorAll("a[href*='?']")) link.setAttribute("href", link.href);
      }
      if (window.$docsify) {
        // It writes an anchor as a query, which would make a page of each heading.
        for (const link of document.querySelectorAll("a[href*='?id=']")) {
          if (link.origin === location.origin) link.setAttribute("href", link.href.replace("?id=", "#"));
        }
      }
      const root = document.documentElement;
      const startTag = root.cloneNode(false).outerHTML.replace(/<\/[^<]*$/, "");
      const markup = `<!DOCTYPE html>${startTag}${root.getHTML({ shadowRoots })}</html>`;
      return { markup: markup.length > limit ? null : markup.toWellFormed(), refused: [...refused].sort() };
    },

    // Tells whether the tab can take another page.
    stop() {
      isStopped = true;
      window.requestAnimationFrame = window.requestIdleCallback = () => 0;
      Reflect.defineProperty(document, "cookie", { get: () => "", set() {} });
      return !hasWorker;
    },

    // Going to another route of the same page would not load it anew.
    makeWay: () => replaceState(null, "", `${location.origin}/?${Math.random()}`),
  };
  Object.defineProperty(window, "__crawlerproj", { value: crawlerproj });
})();
