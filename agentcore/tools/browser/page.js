// Reads and handles a document for the model. An element keeps its number for as long as the document lives.
// What is thrown as a string is a message for the model.
globalThis.paws ??= (() => {
  const PAGE = 8000, MAX_TEXT = 250 * PAGE; // characters
  const ROLES = /^(button|link|checkbox|radio|switch|tab|option|menuitem\w*|combobox|textbox|searchbox)$/;
  const UNREAD = /^(script|style|noscript|template|head)$/;
  const numbers = new WeakMap(), elements = [];

  const short = (text, most = 100) => {
    text = String(text ?? "").replace(/\s+/g, " ").trim();
    return text.length > most ? text.slice(0, most) + "…" : text;
  };
  const quoted = (text, most) => JSON.stringify(short(text, most));

  function number(e) {
    if (!numbers.has(e)) numbers.set(e, elements.push(new WeakRef(e)));
    return numbers.get(e);
  }

  function find(n) {
    const e = elements[n - 1]?.deref();
    if (!e?.isConnected) throw `the page has no element ${n}; read it again`;
    return e;
  }

  function usable(n) {
    const e = find(n);
    if (e.matches(":disabled")) throw `element ${n} is disabled`;
    if (e.matches("input[type=file]")) throw "files cannot be uploaded";
    return e;
  }

  function kind(e, style) {
    const tag = e.localName, role = e.getAttribute("role") ?? "";
    if (tag === "input") return /^(submit|reset|image)$/.test(e.type) ? "button" : e.type;
    if (/^(button|select|textarea|summary)$/.test(tag)) return tag;
    if (ROLES.test(role)) return role;
    if (tag === "a" && e.hasAttribute("href")) return "link";
    if (e.isContentEditable && !e.parentElement?.isContentEditable) return "textbox";
    const pointer = style.cursor === "pointer" && e.parentElement && getComputedStyle(e.parentElement).cursor !== "pointer";
    return e.hasAttribute("onclick") || (pointer && tag !== "label") ? "clickable" : "";
  }

  // describe gives what the element's own text, which follows, does not.
  function describe(e, what) {
    const parts = [number(e), what];
    const name = ["aria-label", "placeholder"].map(a => e.getAttribute(a)).find(Boolean) ??
      (e.localName === "select" || !e.innerText?.trim() ? e.labels?.[0]?.innerText || e.getAttribute("title") || e.getAttribute("name") : "");
    if (name) parts.push(quoted(name));
    if (e.localName === "select") {
      parts.push("= " + quoted([...e.selectedOptions].map(o => o.label).join(", ")), "of " + quoted([...e.options].map(o => o.label).join(" | "), 400));
    } else if (e.matches("input, textarea") && e.value && !/^(checkbox|radio)$/.test(what)) {
      parts.push("= " + (what === "password" ? "(hidden)" : quoted(e.value, 300)));
    }
    if (e.checked || e.getAttribute("aria-checked") === "true") parts.push("checked");
    if (e.matches(":disabled")) parts.push("disabled");
    return parts.join(" ");
  }

  function children(e) {
    if (e.localName === "iframe") return e.contentDocument?.body ? [e.contentDocument.body] : [];
    if (e.localName === "slot" && e.assignedNodes().length) return e.assignedNodes();
    if (e.localName === "details" && !e.open) return e.querySelectorAll(":scope > summary");
    return e.matches("select, textarea") ? [] : (e.shadowRoot ?? e).childNodes;
  }

  function text() {
    const parts = [];
    let size = 0;
    const put = part => { parts.push(part); size += part.length; };
    const walk = (node, parent) => {
      if (size > MAX_TEXT) return;
      // A form's fields hide its own properties of the same name, so it is only asked through Node.
      if (Object.prototype.toString.call(node) === "[object HTMLFormElement]") {
        const style = getComputedStyle(node);
        if (style.display === "none") return;
        put("\n");
        for (const child of Reflect.get(Node.prototype, "childNodes", node)) walk(child, style);
        return put("\n");
      }
      if (node.nodeType === Node.TEXT_NODE && parent.visibility === "visible") {
        // A no-break space outlasts the tidying below.
        put(parent.whiteSpace.startsWith("pre") ? node.data.replace(/[ \t]/g, "\u00a0") : node.data.replace(/\s+/g, " "));
      }
      if (node.nodeType !== Node.ELEMENT_NODE || UNREAD.test(node.localName)) return;
      const style = getComputedStyle(node), tag = node.localName;
      if (style.display === "none") return;
      const edge = style.display === "table-cell" ? " " : /^(inline|contents)/.test(style.display) && tag !== "br" ? "" : "\n";
      const what = style.visibility === "visible" && kind(node, style);
      put(edge + (/^h[1-6]$/.test(tag) ? "#".repeat(tag[1]) + " " : style.display === "table-cell" ? "| " : ""));
      if (what) put(`[${describe(node, what)} \0`);
      if (tag === "img" && node.alt) put(`(image: ${short(node.alt)})`);
      if (tag === "iframe" && !node.contentDocument && node.src) put(`(frame, to be opened by itself: ${short(node.src, 500)})`);
      for (const child of children(node)) walk(child, style);
      put((what ? "\0]" : "") + edge);
    };
    if (document.documentElement) walk(document.documentElement);
    const tidy = parts.join("").slice(0, MAX_TEXT).replace(/[ \n]+/g, gap => gap.includes("\n") ? "\n" : " ")
      .replace(/\0\s?/g, "\0").replace(/\s?\0+\]/g, "]").replaceAll("\0", "").replaceAll("\u00a0", " ").trim();
    return size > MAX_TEXT ? tidy + "\n(The page is too long; the rest cannot be read.)" : tidy;
  }

  function split(all) {
    const pages = [];
    for (let start = 0; start < all.length;) {
      const part = all.slice(start, start + PAGE);
      const gap = [part.lastIndexOf("\n"), part.lastIndexOf(" ")].find(at => at > PAGE / 2);
      const length = start + PAGE < all.length && gap ? gap + 1 : PAGE;
      pages.push(part.slice(0, length).trimEnd());
      start += length;
    }
    return pages.length ? pages : ["(no text)"];
  }

  const centre = e => e.scrollIntoView({block: "center", inline: "center", behavior: "instant"});

  return {
    read(page) {
      const pages = split(text()), status = performance.getEntriesByType("navigation")[0]?.responseStatus;
      if (page > pages.length) throw `the text ends with page ${pages.length}`;
      return `${short(document.title, 200)} <${short(location.href, 500)}>${status >= 400 ? " status " + status : ""}\n${pages[page - 1]}` +
        (pages.length > 1 ? `\n(page ${page} of ${pages.length})` : "");
    },

    // aim returns where the mouse should click. If the mouse would hit something else, it clicks by itself.
    aim(n) {
      const e = usable(n);
      for (const opener of [e.closest("a"), e.form]) {
        if (opener && Element.prototype.getAttribute.call(opener, "target") === "_blank") Element.prototype.setAttribute.call(opener, "target", "_top");
      }
      centre(e);
      const box = e.getClientRects()[0], at = box && {x: box.left + box.width / 2, y: box.top + box.height / 2};
      if (at && e.ownerDocument === document && e.contains(e.getRootNode().elementFromPoint(at.x, at.y))) return at;
      e.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, composed: true}));
      return null;
    },

    // prepare selects what a field holds and returns true, or sets a control that takes no typing.
    prepare(n, value) {
      const e = usable(n);
      if (e.readOnly) throw `element ${n} is read-only`;
      e.focus();
      if (e.localName === "select") {
        const options = [...e.options].filter(o => !o.disabled), wanted = short(value).toLowerCase();
        const option = options.find(o => short(o.label).toLowerCase() === wanted) ?? options.find(o => o.value === value);
        if (!option) throw `element ${n} offers only: ${short(options.map(o => o.label).join(" | "), 1900)}`;
        option.selected = true;
      } else if (e.localName === "input" && /^(date|time|datetime-local|month|week|range|color)$/.test(e.type)) {
        const before = e.value;
        e.value = value;
        if (e.value !== value.toLowerCase() && e.value !== value) {
          e.value = before;
          throw `element ${n} needs a ${e.type} as HTML writes it; a date is 2030-12-31, a time 23:59`;
        }
      } else {
        if (!e.matches(":read-write") || e.getRootNode().activeElement !== e) throw `element ${n} takes no text`;
        if (e.select) e.select(); else e.ownerDocument.getSelection().selectAllChildren(e);
        return true;
      }
      for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
      return false;
    },

    reveal(n, screen) {
      if (n) centre(find(n));
      else if (screen) scrollTo({top: (screen - 1) * innerHeight, behavior: "instant"});
    },
  };
})();
